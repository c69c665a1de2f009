---
# The plan alone, for Linux hosts that are taken to be bare. No host is contacted.
- name: Check the inventory
  ansible.builtin.import_playbook: mixedfleet.kubeadm.check_inventory
  vars:
    kube_fleet_needs: [plan]

- name: Plan
  hosts: kube_control_plane:kube_node
  gather_facts: false
  tasks:
    - name: Stand in for the look
      ansible.builtin.set_fact:
        kube_host: {node_name: "{{ inventory_hostname }}"}
        status_linux:
          host:
            name: "{{ inventory_hostname }}"
            reading: {host: {node_name: "{{ inventory_hostname }}"}, joined: false}
      tags: always

    - name: Plan, or refuse
      mixedfleet.kubeadm.kube_plan:
        job: cluster
      run_once: true

    - name: Report instead
      mixedfleet.kubeadm.kube_status:
      vars:
        kube_access: {reached: false}
        kube_access_problems: [There is no cluster.]
      run_once: true
      tags: [never, report]
