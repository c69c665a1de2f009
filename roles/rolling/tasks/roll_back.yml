---
- name: Roll the host back
  block:
    - name: Roll the host back
      ansible.builtin.include_role:
        name: "{{ rolling_job.undo.role or kube_node_role }}"
        tasks_from: "{{ rolling_job.undo.file }}"
      vars:
        kube_rollout_id: "{{ kube_rollout.errand.rollout_ids[inventory_hostname] }}"
      when: rolling_job.undo.file | length > 0

    - name: Note that there is no way back
      ansible.builtin.set_fact:
        rolling_rollback_failure: This job cannot be rolled back.
      when: rolling_job.undo.file | length == 0
  rescue:
    - name: Note the failure for the gate
      ansible.builtin.set_fact:
        rolling_rollback_failure: The rollback failed too. {{ rolling_failure_text | trim }}
