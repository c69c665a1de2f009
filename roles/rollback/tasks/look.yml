---
- name: Plan the way back that the host has kept
  ansible.builtin.set_fact:
    kube_host: >-
      {{ kube_host | mixedfleet.kubeadm.with_steps(
           kube_host.way_back.steps, target_version=kube_host.way_back.version) }}
  when: kube_host.joined

# Any other run says it at its end.
- name: Say what would move the node forward again
  ansible.builtin.import_tasks: forward.yml
  when: ansible_check_mode
