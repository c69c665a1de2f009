---
- name: Create the cluster with kubeadm init
  mixedfleet.kubeadm.kubeadm_host:
    job: init
    host: "{{ kube_host }}"
  become: true
