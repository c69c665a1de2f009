---
# After signs.yml.
- name: Refuse a host that must not be restarted
  ansible.builtin.fail:
    msg: "{{ inventory_hostname }}: {{ reboot_reading.obstacles | join(' ') }}"
  when: reboot_reading.obstacles | length > 0

- name: Refuse a host without which etcd could lose its quorum
  ansible.builtin.import_tasks: quorum.yml
