---
- name: Say what would move the node forward again
  ansible.builtin.debug:
    msg: "{{ kube_host.way_back.forward }}"
  when: kube_host.joined
