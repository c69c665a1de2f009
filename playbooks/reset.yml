---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts]

- name: Reset the fleet
  hosts: kube_control_plane:kube_node:kube_windows
  gather_facts: false
  become: false
  vars:
    kube_job: reset
    removal_job: reset
  tasks:
    - name: Inspect
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.removal, tasks_from: inspect}

    - name: Take the cluster down, or take the selected hosts out of it
      ansible.builtin.include_role:
        name: mixedfleet.kubeadm.removal
        tasks_from: "{{ 'take_down' if removal_choice.takes_down else 'main' }}"
        rolespec_validate: false
