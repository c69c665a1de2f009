---
- name: Install Linux updates, in waves
  ansible.builtin.import_playbook: playbooks/patch_linux.yml
