---
- name: Undo the turn of the rollout that saved the way back
  ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: roll_back}
  vars:
    kube_rollout_id: "{{ kube_host.way_back.rollout }}"
