---
- name: Take the steps that the host's own look has found for the job
  ansible.builtin.set_fact:
    kube_host: "{{ kube_host | mixedfleet.kubeadm.with_steps(kube_host.own_steps) }}"
