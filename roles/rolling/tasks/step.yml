---
# One step on the cluster, for all hosts. When it fails, every host stops.
- name: "{{ rolling_title | default(rolling_titles[rolling_step]) }}"
  mixedfleet.kubeadm.kube_rollout:
    step: "{{ rolling_step }}"
    job: "{{ kube_job }}"
    refusals: "{{ rolling_refusals }}"
    state: "{{ kube_rollout.state | default(omit) }}"
    kubeconfig: "{{ kube_access.kubeconfig }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
  register: kube_rollout

- name: Tell the plays to come that kube_stop_after has stopped the run
  ansible.builtin.add_host:
    name: "{{ inventory_hostname }}"
    groups: "{{ fleet_plan.stop_group }}"
  changed_when: false
  when: kube_rollout.outcome.left | default({}) | length > 0
