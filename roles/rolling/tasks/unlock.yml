---
- name: Unlock the control plane
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: unlock}
