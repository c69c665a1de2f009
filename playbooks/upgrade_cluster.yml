---
- name: Take every step of the plan but the joins
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: upgrade
