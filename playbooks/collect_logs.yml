---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts]
    fleet_is_only_read: true

- name: Collect logs and configuration in one archive
  hosts: kube_control_plane:kube_node:kube_windows
  gather_facts: false
  become: false
  tasks:
    - name: Collect
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.support, rolespec_validate: false}
