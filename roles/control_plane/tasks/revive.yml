---
- name: Renew what has expired, and start it again
  mixedfleet.kubeadm.kubeadm_host:
    job: start_revival
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster | default(omit, true) }}"
  become: true
  # An etcd member with an expired certificate may still be serving over its old connections.
  throttle: 1

- name: Wait until the control plane works
  mixedfleet.kubeadm.kubeadm_host:
    job: finish_revival
    host: "{{ kube_host }}"
  become: true

# kube_kubeconfig may name it.
- name: Renew the fetched kubeconfig
  ansible.builtin.import_tasks: kubeconfig.yml
  vars:
    control_plane_has_renewed: true
