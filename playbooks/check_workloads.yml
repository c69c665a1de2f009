---
# Files need no cluster, and so no inventory.
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: "{{ ['no_connections'] + ([] if src | default('') else ['cluster']) }}"
    fleet_is_only_read: true

# No node is contacted, whichever hosts are in the play.
- name: Check whether workloads will run on Windows
  hosts: all:localhost
  gather_facts: false
  become: false
  tasks:
    - name: Check the workloads
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.workload_check, rolespec_validate: false}
