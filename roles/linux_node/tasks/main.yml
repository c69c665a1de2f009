---
- name: Check the host
  ansible.builtin.import_tasks: inspect.yml
  vars:
    kube_job: join

- name: Prepare the host
  ansible.builtin.import_tasks: prepare.yml
