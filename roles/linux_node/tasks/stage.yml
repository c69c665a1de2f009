---
- name: Change what disturbs nothing, and download what the Linux host's turn needs
  mixedfleet.kubeadm.kubeadm_host:
    job: stage
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
  become: true
  when: kube_host.differs or kube_host.needs_roll or kube_host.needs_control_plane_upgrade
