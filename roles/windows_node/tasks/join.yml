---
- name: Give kube-proxy as a service its rights
  mixedfleet.kubeadm.kube_proxy_access:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    granted: "{{ windows_node_proxies }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
  when: windows_node_proxies | length > 0

- name: Join the Windows host
  mixedfleet.kubeadm.win_kubeadm_join:
    cluster: "{{ kube_cluster }}"
    snapshot: "{{ windows_node_snapshot }}"
    token: "{{ kube_join_token_value }}"
  register: windows_node_joined
