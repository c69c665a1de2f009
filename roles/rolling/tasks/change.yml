---
- name: Change the host
  vars:
    kube_rollout_id: "{{ kube_rollout.errand.rollout_ids[inventory_hostname] }}"
    kube_planned_version: "{{ kube_host.target_version | default(none) }}"
  block:
    - name: Change the host
      ansible.builtin.include_role: {name: "{{ rolling_role }}", tasks_from: "{{ rolling_action }}"}
  rescue:
    # kubeadm fails on a healthy host while the API server is away. Only a second failure counts against the host.
    - name: Make sure that the API server answers, and that the node is still this run's
      mixedfleet.kubeadm.kube_claims:
        state: held
        node: "{{ kube_host.node_name }}"
        kubeconfig: "{{ kube_access.kubeconfig }}"
      delegate_to: "{{ kube_access.host }}"
      become: "{{ kube_access.become }}"
      any_errors_fatal: true

    - name: Try once more
      block:
        - name: Try once more
          ansible.builtin.include_role: {name: "{{ rolling_role }}", tasks_from: "{{ rolling_action }}"}
      rescue:
        - name: Note the failure for the gate
          ansible.builtin.set_fact:
            rolling_failure: "{{ rolling_failure_text | trim }}"
            rolling_contact_lost: "{{ ansible_failed_result.contact_lost | default(false) }}"
