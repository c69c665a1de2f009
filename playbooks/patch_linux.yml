---
- name: Install Linux updates, in waves
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: patch_linux
