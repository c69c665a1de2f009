---
- name: Forget which hosts the command has finished
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: forget}
