---
- name: Restart the hosts, in waves
  ansible.builtin.import_playbook: playbooks/reboot.yml
