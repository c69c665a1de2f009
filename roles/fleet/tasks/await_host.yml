---
- name: Ask which Node is the host's
  mixedfleet.kubeadm.kube_plan:
    from_node: true
  register: fleet_from_node
  failed_when: false

- name: Wait for a host whose turn has begun
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.reboot, tasks_from: wait}
  vars:
    reboot_patience: 300
  when: kube_cluster.claimed_nodes.get(fleet_from_node.node_name | default('')) == fleet_job.title
