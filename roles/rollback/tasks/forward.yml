---
- name: Say what would move the node forward again
  ansible.builtin.debug:
    msg: "{{ [inventory_hostname ~ ': ' ~ kube_host.way_back.forward[0]] + kube_host.way_back.forward[1:] }}"
  when: kube_host.joined and inventory_hostname not in kube_rollout.outcome.left.nodes | default([])
