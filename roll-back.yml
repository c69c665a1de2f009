---
- name: Return workers to their previous programs and settings
  ansible.builtin.import_playbook: playbooks/roll_back.yml
