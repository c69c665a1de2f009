---
- name: Read and check the Windows host
  mixedfleet.kubeadm.win_kubeadm_info:
    cluster: "{{ kube_cluster | default(omit) }}"
    job: "{{ (kube_job | default('join') | mixedfleet.kubeadm.job).inspection }}"
    upgrade_follows: "{{ kube_upgrade_follows | default(false) }}"
    network_follows: "{{ kube_network_follows | default(false) }}"
  register: kube_host
