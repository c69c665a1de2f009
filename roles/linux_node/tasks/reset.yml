---
- name: Take the Linux host out of Kubernetes
  mixedfleet.kubeadm.kubeadm_host:
    job: reset
    host: "{{ kube_host }}"
  become: true
