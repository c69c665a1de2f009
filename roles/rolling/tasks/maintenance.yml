---
- name: Give each named node a turn, of which the rollout's plan sees whether it is needed
  ansible.builtin.set_fact:
    kube_host: "{{ kube_host | mixedfleet.kubeadm.with_steps([{'summary': summary, 'cost': 'drain'}]) }}"
  vars:
    summary: "{{ kube_maintenance | default('') }} its maintenance"
