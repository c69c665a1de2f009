---
- name: Sort the inventory, and read the cluster
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.fleet, rolespec_validate: false}
  vars:
    kube_fleet_needs: [windows, cluster]
  when: not kube_cluster | default({})

- name: Apply the add-ons
  ansible.builtin.import_tasks: apply.yml
