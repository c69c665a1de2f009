---
removal_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'removal') }}"
removal_leaves: "{{ inventory_hostname in removal_choice.hosts }}"
control_plane_leaving: "{{ removal_choice.hosts | select('in', kube_fleet.control_plane) | list }}"
control_plane_leaving_nodes: "{{ control_plane_leaving | map('extract', removal_check.nodes, 'node_name') | list }}"
removal_snapshot_folder: >-
  {{ lookup('mixedfleet.kubeadm.settings', 'control_plane', only=['etcd_backup_prefix']).etcd_backup_prefix }}
removal_has_snapshots: "{{ removal_snapshots.files | default([]) | length > 0 }}"
# Ansible resolves delegate_to also for a task that it skips.
removal_snapshot_keeper: "{{ kube_control_plane_peer | default(inventory_hostname) }}"
