---
# A run that was killed may have left the only API server with a flag that it rejects.
- name: Put back what an interrupted change left
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.control_plane, tasks_from: put_back}
  when: inventory_hostname in kube_fleet.control_plane
  ignore_unreachable: true

- name: Read the cluster again
  ansible.builtin.import_tasks: read_cluster.yml
  vars:
    kube_read_patience: 10
