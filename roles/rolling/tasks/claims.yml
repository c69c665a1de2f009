---
# Through every way to the cluster, so that the claims outlast the loss of a control-plane host.
- name: Keep this run's claims alive
  mixedfleet.kubeadm.kube_claims:
    state: kept
    kubeconfig: "{{ rolling_way.kubeconfig }}"
  loop: "{{ kube_fleet.access }}"
  loop_control:
    loop_var: rolling_way
    label: "{{ rolling_way.host }}"
  delegate_to: "{{ rolling_way.host }}"
  become: "{{ rolling_way.become }}"
  run_once: true
