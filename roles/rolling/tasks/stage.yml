---
# For kube_planned_version, which outranks kube_version.
- name: Look at the host
  ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: inspect}
  vars:
    kube_upgrade_follows: true

- name: Download what its turn needs
  ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: stage}
