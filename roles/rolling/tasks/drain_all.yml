---
- name: Keep this run's claims alive
  ansible.builtin.import_tasks: claims.yml

- name: Claim and drain the nodes
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: begin, rolling_title: Claim and drain the nodes}
