---
reboot_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'restarts') }}"
# An earlier run has begun this node's turn, and may have been killed in the middle of a restart.
reboot_was_begun: "{{ kube_host.node_name in kube_cluster.claimed_nodes }}"
