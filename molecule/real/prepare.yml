---
- name: Check the inventory
  ansible.builtin.import_playbook: ../../playbooks/check_inventory.yml
  vars:
    kube_fleet_needs: [windows, cluster]

- name: Make sure that the hosts are spare ones
  hosts: kube_windows
  gather_facts: false
  become: false
  any_errors_fatal: true
  vars:
    kube_version: "{{ lookup('ansible.builtin.env', 'MIXEDFLEET_JOIN_VERSION') }}"
  tasks:
    - name: Ask for the version to join at
      ansible.builtin.assert:
        that: kube_version | length > 0
        fail_msg: Set MIXEDFLEET_JOIN_VERSION to a version older than the cluster's, to upgrade from.
        quiet: true

    - name: Check the cluster and the hosts
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: plan}
      vars:
        kube_job: join

    - name: Refuse a host that is a node already
      ansible.builtin.assert:
        that: kube_host.node_name not in kube_cluster.nodes
        fail_msg: >-
          {{ inventory_hostname }} is a node already, and this scenario ends by removing every host in kube_windows.
          Give it an inventory that lists only spare hosts there.
        quiet: true
