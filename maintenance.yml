---
- name: Start or end the maintenance of nodes
  ansible.builtin.import_playbook: playbooks/maintenance.yml
