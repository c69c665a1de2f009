---
- name: Download and verify the new release on the Linux host
  mixedfleet.kubeadm.kubeadm_host:
    job: stage
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
  become: true
  when: kube_host.needs_roll or kube_host.needs_control_plane_upgrade
