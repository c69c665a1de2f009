---
- name: Read the rollout's settings
  ansible.builtin.set_fact:
    rolling_settings: "{{ lookup('mixedfleet.kubeadm.settings', 'rolling') }}"

- name: Plan, or refuse
  ansible.builtin.import_tasks: step.yml
  vars: {rolling_step: plan}

- name: Keep the plan
  ansible.builtin.set_fact:
    kube_plan: "{{ kube_rollout.plan }}"
  run_once: true
