---
- name: Search for updates
  ansible.builtin.import_tasks: call.yml
  vars:
    windows_updates_title: Search for updates
    windows_updates_state: searched
  when: kube_host.joined

- name: Note what each host needs
  ansible.builtin.set_fact:
    kube_host: "{{ kube_host | mixedfleet.kubeadm.with_updates(windows_updates_result) }}"
    windows_updates_progress:
      restart: "{{ windows_updates_result.reboot_required | default(false) }}"

- name: Show what was found
  ansible.builtin.debug:
    msg: "{{ dict(ansible_play_hosts | zip(windows_updates_hosts)) | mixedfleet.kubeadm.update_lines }}"
  vars:
    windows_updates_hosts: "{{ ansible_play_hosts | map('extract', hostvars, 'kube_host') | list }}"
  run_once: true

- name: Refuse a host that has work and must not be restarted
  when: kube_host.steps | length > 0
  block:
    - name: Ask what stands in the way
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: signs}

    - name: Refuse it
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: guard}
