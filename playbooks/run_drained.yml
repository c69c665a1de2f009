---
- name: Run your tasks on each host while it is drained
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: run_drained
