---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts_or_localhost, cluster]
    fleet_is_only_read: true

# localhost is here so that kube_kubeconfig alone gives a report.
- name: Report on the fleet
  hosts: kube_control_plane:kube_node:kube_windows:localhost
  gather_facts: false
  become: false
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.status, rolespec_validate: false}
