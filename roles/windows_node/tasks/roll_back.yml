---
- name: Return the Windows node to its previous programs and settings
  mixedfleet.kubeadm.win_kubeadm_upgrade:
    cluster: "{{ kube_cluster }}"
    rollout: "{{ kube_rollout_id }}"
    state: rolled_back
  register: kube_rollback

- name: Give the Node its previous labels
  mixedfleet.kubeadm.kube_node_labels:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    nodes:
      - name: "{{ kube_host.node_name }}"
        labels: "{{ kube_rollback.labels }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  when: kube_rollback.labels != kube_host.next_labels or kube_host.way_back is defined

# A node with these rights counts as one that has given up the shared token.
- name: Give kube-proxy as a service the rights that it had
  mixedfleet.kubeadm.kube_proxy_access:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    granted: "{{ [kube_host.node_name] if kube_rollback.proxy_needs_access else [] }}"
    revoked: "{{ [] if kube_rollback.proxy_needs_access else [kube_host.node_name] }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  when: >-
    (kube_host.kube_proxy_mode == 'service' and not kube_rollback.proxy_needs_access) or kube_host.way_back is defined
