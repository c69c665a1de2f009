---
# After signs.yml.
- name: Refuse a host that must not be restarted
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ reboot_reading.obstacles | join(' ') }}"
  when: reboot_reading.obstacles | length > 0
