---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts_or_localhost]
    fleet_is_only_read: true
  when: groups.all | length > 0

# No host is contacted: each is here for its variables.
- name: Write the bundle on this machine
  hosts: localhost:kube_control_plane:kube_node:kube_windows
  gather_facts: false
  become: false
  any_errors_fatal: true
  tasks:
    - name: Write the bundle
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.bundle, rolespec_validate: false}
