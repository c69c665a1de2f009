---
- name: Roll the host back
  block:
    - name: Roll the host back
      ansible.builtin.include_role: {name: "{{ rolling_role }}", tasks_from: "{{ rolling_rollback }}"}
      vars:
        kube_rollout_id: "{{ kube_rollout.errand.rollout_ids[inventory_hostname] }}"
      when: rolling_rollback | length > 0

    - name: Note that there is no way back
      ansible.builtin.set_fact:
        rolling_rollback_failure: This job cannot be rolled back.
      when: rolling_rollback | length == 0
  rescue:
    - name: Note the failure for the gate
      ansible.builtin.set_fact:
        rolling_rollback_failure: The rollback failed too. {{ rolling_failure_text | trim }}
