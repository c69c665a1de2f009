---
# What needs the host next says so, if it stays away.
- name: Wait for a host that may be restarting
  mixedfleet.kubeadm.with_progress:
    module: ansible.builtin.wait_for_connection
    arguments:
      timeout: "{{ reboot_patience | default(90) }}"
      sleep: 3
  failed_when: false
