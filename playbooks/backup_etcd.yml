---
- name: Take a snapshot of etcd
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: backup_etcd
