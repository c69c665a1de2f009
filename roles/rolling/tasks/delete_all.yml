---
- name: Delete the Nodes
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: resume, rolling_title: Delete the Nodes}
