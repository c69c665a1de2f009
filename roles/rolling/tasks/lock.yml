---
- name: Keep this run's claims alive
  ansible.builtin.import_tasks: claims.yml

- name: Lock the control plane
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: lock}
