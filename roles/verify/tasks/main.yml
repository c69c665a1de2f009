---
- name: Run the probe pods, and delete them
  mixedfleet.kubeadm.kube_probe:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    hosts: "{{ ansible_play_hosts }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
  register: kube_probe

- name: Fail for a node that has not been shown to work
  ansible.builtin.fail:
    msg: "{{ kube_probe.host_failures[inventory_hostname] }}"
  when: inventory_hostname in kube_probe.host_failures
