---
- name: Read the boot ID, and the signs of a pending restart
  mixedfleet.kubeadm.kube_boot_info:
    os: "{{ kube_host.os }}"
  become: "{{ kube_host.os == 'linux' }}"
  register: reboot_reading

- name: Note the signs
  ansible.builtin.set_fact:
    reboot_signs: "{{ reboot_reading.signs }}"
