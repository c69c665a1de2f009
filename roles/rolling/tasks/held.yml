---
- name: Make sure that the API server answers, and that the node is still this run's
  mixedfleet.kubeadm.kube_claims:
    state: held
    node: "{{ kube_host.node_name }}"
    kubeconfig: "{{ kube_access.kubeconfig }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
