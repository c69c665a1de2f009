---
- name: Return the Linux node to its previous release and settings
  mixedfleet.kubeadm.kubeadm_host:
    job: roll_back
    host: "{{ kube_host }}"
    rollout_id: "{{ kube_rollout_id }}"
  become: true
  register: kube_rollback
