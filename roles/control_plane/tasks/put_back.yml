---
- name: Put back what an interrupted change of the control plane left
  mixedfleet.kubeadm.kubeadm_host:
    job: put_back_control_plane
    host: {node_name: ""} # The host has noted its name, and may not have been looked at.
  become: true
