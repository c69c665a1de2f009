---
- name: Return the cluster to a snapshot of etcd
  ansible.builtin.import_playbook: playbooks/restore_etcd.yml
