---
- name: Look for updates on the hosts that are nodes
  when: kube_host.joined
  block:
    - name: Search for updates
      mixedfleet.kubeadm.kubeadm_updates:
        state: searched
        family: "{{ kube_host.family }}"
        cluster: "{{ kube_cluster }}"
      become: true
      register: linux_updates_search

    - name: Ask whether a restart is pending
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: signs}

    - name: Note what each host needs
      ansible.builtin.set_fact:
        kube_host: "{{ kube_host | mixedfleet.kubeadm.with_packages(linux_updates_search, reboot_signs) }}"

    # An interrupted installation may have yet to build the initramfs. Its host is asked in its turn.
    - name: Refuse a host that has work and must not be restarted
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: guard}
      when: kube_host.steps | length > 0 and not linux_updates_search.offer.broken

    - name: Let a control plane come up that an interrupted run has restarted
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: settle}
      when: reboot_was_begun

- name: Show what was found
  ansible.builtin.debug:
    msg: "{{ dict(ansible_play_hosts | zip(linux_updates_hosts)) | mixedfleet.kubeadm.update_lines }}"
  vars:
    linux_updates_hosts: "{{ ansible_play_hosts | map('extract', hostvars, 'kube_host') | list }}"
  run_once: true
