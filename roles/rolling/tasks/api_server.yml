---
- name: Hold the host back, on request
  ansible.builtin.include_tasks: confirm.yml
  vars:
    rolling_question: Change the control plane on {{ inventory_hostname }}?
  when: rolling_settings.upgrade_node_confirm or rolling_settings.upgrade_node_pause_seconds > 0

- name: Lock
  ansible.builtin.import_tasks: lock.yml

- name: Change the static pods, and let other runs go on
  block:
    - name: Change the static pods
      ansible.builtin.include_role:
        name: "{{ rolling_job.control_plane.role or kube_node_role }}"
        tasks_from: "{{ rolling_job.control_plane.file }}"
      when: fleet_plan.stop_group not in groups
  always:
    - name: Unlock
      ansible.builtin.import_tasks: unlock.yml
