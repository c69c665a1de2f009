---
- name: Switch the Linux node to the new kubelet
  mixedfleet.kubeadm.kubeadm_host:
    job: switch
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
    rollout_id: "{{ kube_rollout_id }}"
  become: true
