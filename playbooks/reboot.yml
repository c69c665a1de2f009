---
- name: Restart the hosts, in waves
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: reboot
