---
- name: Change the host
  vars:
    kube_rollout_id: "{{ kube_rollout.errand.rollout_ids[inventory_hostname] }}"
    kube_planned_version: "{{ kube_host.target_version | default(none) }}"
  when: rolling_job.turn.file | length > 0
  block:
    - name: Change the host
      ansible.builtin.include_role: &turn
        name: "{{ rolling_job.turn.role or kube_node_role }}"
        tasks_from: "{{ rolling_job.turn.file }}"
        rolespec_validate: false
  rescue:
    - name: Note the failure of what must not be tried twice
      ansible.builtin.set_fact: &failure
        rolling_failure: "{{ rolling_failure_text | trim }}"
        rolling_contact_lost: "{{ ansible_failed_result.contact_lost | default(false) }}"
      when: not rolling_job.tries_twice

    # kubeadm fails on a healthy host while the API server is away. Only a second failure counts against the host.
    - name: Make sure that the node is still this run's
      ansible.builtin.import_tasks: held.yml
      any_errors_fatal: true
      when: rolling_job.tries_twice

    - name: Try once more
      when: rolling_job.tries_twice
      block:
        - name: Try once more
          ansible.builtin.include_role: *turn
      rescue:
        - name: Note the failure for the gate
          ansible.builtin.set_fact: *failure
