---
- name: Restart a host that has that step
  when: kube_host.steps | length > 0
  block:
    - name: Wait for the host
      ansible.builtin.import_tasks: wait.yml
      when: reboot_was_begun

    # A run that has been killed since the look may have restarted it.
    - name: Read the boot ID again
      ansible.builtin.import_tasks: signs.yml

    - name: Restart
      ansible.builtin.import_tasks: restart.yml
      when: reboot_reading.boot_id == kube_host.boot_id

    - name: Let the control plane come up
      ansible.builtin.import_tasks: settle.yml
      when: reboot_reading.boot_id != kube_host.boot_id
