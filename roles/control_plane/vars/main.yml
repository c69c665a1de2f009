---
control_plane_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'control_plane') }}"
