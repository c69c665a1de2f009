---
- name: Look at a host that is a node
  when: kube_host.joined
  block:
    - name: Read the signs
      ansible.builtin.import_tasks: signs.yml

    - name: Let a control plane come up that an interrupted run has restarted
      ansible.builtin.import_tasks: settle.yml
      when: reboot_was_begun

    - name: Take the host
      when: reboot_signs | length > 0 or not reboot_settings.kube_reboot_only_if_needed
      block:
        - name: Refuse it, if it must not be restarted
          ansible.builtin.import_tasks: guard.yml

        - name: Add the restart
          ansible.builtin.set_fact:
            kube_host: >-
              {{ kube_host | mixedfleet.kubeadm.with_steps(
                   [{'summary': reboot_summary | trim, 'cost': 'drain'}],
                   boot_id=reboot_reading.boot_id,
                   work='' if reboot_settings.kube_reboot_only_if_needed else 'restart') }}
          vars:
            reboot_summary: >-
              restart{{ ' (' ~ reboot_signs | join('; ') ~ ')' if reboot_signs else '' }}{{
              ', during which the API server is away' if kube_fleet.control_plane == [inventory_hostname] else '' }}
