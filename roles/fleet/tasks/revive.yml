---
# For one thing, a run that was killed may have left the only API server with a flag that it rejects.
- name: Bring back the control plane
  ansible.builtin.include_role:
    name: "{{ fleet_job.revive.role or kube_node_role }}"
    tasks_from: "{{ fleet_job.revive.file }}"
    apply: {ignore_unreachable: true}
  when: inventory_hostname in kube_fleet.control_plane

- name: Read the cluster again
  ansible.builtin.import_tasks: read_cluster.yml
  vars:
    kube_read_patience: "{{ 10 if fleet_job.converges else 120 }}"
    fleet_cluster_is_optional: "{{ not fleet_job.needs_cluster }}"
