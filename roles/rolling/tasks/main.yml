---
- name: Keep this run's claims alive
  ansible.builtin.import_tasks: claims.yml
  when: kube_plan.involved | length > 0

- name: Claim and drain the first wave
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: begin}

- name: Run the errands that are foreseen
  ansible.builtin.include_tasks: errand.yml
  loop: "{{ range(kube_rollout.errand.foreseen) | list }}"
  loop_control:
    loop_var: rolling_round

# Each wave is planned from the live cluster, where other runs may take slots, so there can be more than foreseen.
- name: Roll the rest
  ansible.builtin.include_tasks: main.yml
  when: kube_rollout.errand.tasks | length > 0
