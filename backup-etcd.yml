---
- name: Take a snapshot of etcd
  ansible.builtin.import_playbook: playbooks/backup_etcd.yml
