---
- name: Return the cluster to a snapshot of etcd
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: restore_etcd
