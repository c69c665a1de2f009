---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts, cluster]

- name: Look at the cluster, and at the hosts in node
  hosts: kube_control_plane:kube_node:kube_windows
  gather_facts: false
  become: false
  vars: &job
    kube_job: reset
    removal_job: remove
  tasks:
    - name: Inspect
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.removal, tasks_from: inspect}

- name: Confirm, drain, reset, and delete the Nodes
  hosts: kube_leaving_{{ groups | default([]) | select('match', 'kube_leaving_[0-9]') | list | length }}
  gather_facts: false
  become: false
  vars: *job
  tasks:
    - name: Remove
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.removal, rolespec_validate: false}
