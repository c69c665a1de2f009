---
- name: Upgrade the Windows nodes to the cluster's version
  ansible.builtin.import_playbook: ../../playbooks/upgrade_cluster.yml
  vars:
    kube_job_hosts: kube_windows
