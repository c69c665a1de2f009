---
# As in kubespray, there is one question or pause for the hosts that go together.
- name: Ask whether to go on
  mixedfleet.kubeadm.kube_confirm:
    question: "{{ rolling_question | default('Cordon and change ' ~ kube_rollout.errand.tasks | join(', ') ~ '?') }}"
    asked_by: upgrade_node_confirm
  run_once: true
  when: rolling_asks

- name: Wait before the change
  ansible.builtin.pause:
    seconds: "{{ rolling_held | map(attribute='upgrade_node_pause_seconds') | max }}"
  run_once: true
  when: not rolling_asks
