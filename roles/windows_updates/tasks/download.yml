---
# Windows Update downloads nothing while a restart is pending.
- name: Download the updates
  ansible.builtin.import_tasks: call.yml
  vars:
    windows_updates_title: Download the updates
    windows_updates_state: downloaded
  when:
    - not ansible_check_mode
    - inventory_hostname in kube_plan.involved
    - not windows_updates_progress.restart
