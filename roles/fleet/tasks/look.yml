---
- name: Ask the Node who a host is that is not contacted
  mixedfleet.kubeadm.kube_plan:
    from_node: true
  register: fleet_from_node
  when: not fleet_job.inspection

- name: Leave what differs from the inventory to cluster.yml
  ansible.builtin.set_fact:
    kube_host: "{{ (kube_host if fleet_job.inspection else fleet_from_node) | mixedfleet.kubeadm.without_drift }}"

- name: Add the job's steps
  ansible.builtin.include_role:
    name: "{{ fleet_job.look.role or kube_node_role }}"
    tasks_from: "{{ fleet_job.look.file }}"
