---
- name: Make sure that the node is still this run's
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: held}

- name: Restart, and wait for a new boot
  block:
    - name: Restart the Linux host
      mixedfleet.kubeadm.with_progress:
        module: ansible.builtin.reboot
        arguments:
          reboot_timeout: "{{ reboot_settings.kube_linux_reboot_timeout }}"
      become: true
      when: kube_host.os == 'linux'

    - name: Restart, and wait until Windows has finished any updates
      mixedfleet.kubeadm.with_progress:
        module: ansible.windows.win_reboot
        arguments:
          reboot_timeout: "{{ lookup('mixedfleet.kubeadm.settings', 'windows').kube_windows_reboot_timeout }}"
          test_command: "{{ lookup('ansible.builtin.file', 'windows-is-back.ps1') }}"
      when: kube_host.os == 'windows'
  rescue:
    - name: Say what to do
      ansible.builtin.fail:
        msg: >-
          The restart did not succeed: {{ ansible_failed_result.msg | default('') | trim | regex_replace('[.]$', '') }}.
          Look at the host's console. If it is only slow, raise kube_{{ kube_host.os }}_reboot_timeout.

- name: Let the control plane come up
  ansible.builtin.import_tasks: settle.yml
