---
- name: Switch the Linux node to its new release and settings
  mixedfleet.kubeadm.kubeadm_host:
    job: switch
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
    rollout_id: "{{ kube_rollout_id }}"
  become: true
