---
- name: Create the cluster
  ansible.builtin.include_tasks: init.yml
  when: inventory_hostname == fleet_plan.first

- name: Join the control plane
  ansible.builtin.include_tasks: join.yml
  when: inventory_hostname != fleet_plan.first
