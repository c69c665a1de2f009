---
- name: Look at the Linux host
  mixedfleet.kubeadm.kubeadm_host_info:
    job: "{{ (kube_job | mixedfleet.kubeadm.job).inspection if kube_job is defined else 'none' }}"
    cluster: "{{ kube_cluster | default(omit) }}"
    upgrade_follows: "{{ kube_upgrade_follows | default(false) }}"
  become: true
  register: kube_host
