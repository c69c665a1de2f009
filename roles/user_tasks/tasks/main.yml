---
- name: Run the user's tasks
  block:
    - name: Run your tasks
      ansible.builtin.include_tasks: "{{ user_tasks_file.path }}"

    # They would otherwise run at the play's end, when the node is back in service.
    - name: Run the handlers that they have notified
      ansible.builtin.meta: flush_handlers
  rescue:
    - name: Name the task that failed
      ansible.builtin.fail:
        msg: >-
          Your task "{{ ansible_failed_task.name | default(ansible_failed_task.action, true) }}" failed:
          {{ rolling_failure_text | trim }}

- name: Let a control plane come up that the tasks may have restarted
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: settle}
