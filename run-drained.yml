---
- name: Run your tasks on each host while it is drained
  ansible.builtin.import_playbook: playbooks/run_drained.yml
