---
# The file is confirm.yml, change.yml, roll_back.yml, after_canary.yml, or one of the user's.
# The default is for ansible-core 2.18, which evaluates the name again with no host to find the file's imports.
- name: Give the wave's hosts their errand
  ansible.builtin.include_tasks:
    file: "{{ kube_rollout.errand.tasks[inventory_hostname] | default('change.yml') }}"
    apply:
      # A host can be put in maintenance because it is dead.
      ignore_unreachable: "{{ kube_rollout.errand.may_be_off }}"
  when: inventory_hostname in kube_rollout.errand.tasks

# Every host comes here, so the wave is ended even if Ansible has dropped all of its own as unreachable.
- name: Check the wave, and go on
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: resume}
