---
- name: Return workers to their previous programs and settings
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: rollback
