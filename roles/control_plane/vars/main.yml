---
control_plane_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'control_plane') }}"
# These two are read apart, so that a setting for a new cluster does not stand in their way.
control_plane_backups: >-
  {{ lookup('mixedfleet.kubeadm.settings', 'control_plane',
            only=['etcd_backup_prefix', 'etcd_backup_retention_count', 'etcd_backup_fetch_dir']) }}
control_plane_kubeconfig_copy: >-
  {{ lookup('mixedfleet.kubeadm.settings', 'control_plane', only=['kubeconfig_localhost', 'artifacts_dir']) }}
