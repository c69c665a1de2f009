---
- name: Stop if any host has dropped out
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: roll_call}
