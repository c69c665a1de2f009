---
- name: Check the inventory
  ansible.builtin.import_playbook: check_inventory.yml
  vars:
    kube_fleet_needs: [hosts_if_listed, cluster, no_connections]
    fleet_is_only_read: true

# localhost stands for every node when there is a kube_kubeconfig and no inventory.
- name: Probe the nodes
  hosts: kube_control_plane:kube_node:kube_windows:localhost
  gather_facts: false
  become: false
  tasks:
    - name: Read the cluster
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}

    - name: Probe
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.verify, rolespec_validate: false}
