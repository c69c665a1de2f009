---
- name: Restart
  when: windows_updates_progress.restart
  block:
    - name: Restart, and wait until Windows has finished the updates
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: restart}

    - name: Note the restart
      ansible.builtin.set_fact:
        windows_updates_progress: "{{ windows_updates_progress | combine({'restart': false}) }}"

- name: Wait for the host to answer
  mixedfleet.kubeadm.with_progress:
    module: ansible.builtin.wait_for_connection
    arguments:
      timeout: "{{ windows_updates_host_settings.kube_windows_reboot_timeout }}"
      sleep: 5
  when: windows_updates_progress.reconnect | default(false)

- name: Give up
  ansible.builtin.fail:
    msg: "{{ windows_updates_progress.failure }}"
  when: windows_updates_progress.failure | length > 0

- name: Install, and leave a failure to be judged by the next task # noqa: ignore-errors
  ansible.builtin.import_tasks: call.yml
  ignore_errors: true
  ignore_unreachable: true
  vars:
    windows_updates_title: Install the updates
    windows_updates_state: installed

- name: Decide what follows
  ansible.builtin.set_fact:
    windows_updates_progress: >-
      {{ windows_updates_result | mixedfleet.kubeadm.update_round(
           windows_updates_progress, windows_updates_settings.kube_windows_update_rounds) }}

- name: Go another round
  ansible.builtin.include_tasks: round.yml
  when: not windows_updates_progress.done
