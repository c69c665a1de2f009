---
- name: Look for a host that runs the control plane
  mixedfleet.kubeadm.kubeadm_host_facts:
    full: false
  loop: "{{ kube_fleet.control_plane | reject('in', control_plane_leaving | default([])) | list }}"
  loop_control:
    break_when: control_plane_search.control_plane | default(false)
  delegate_to: "{{ item }}"
  become: true
  run_once: true
  ignore_unreachable: true
  # Without this, run_once ends the play on an unreachable host, whatever ignore_unreachable says.
  ignore_errors: true
  failed_when: false
  register: control_plane_search

- name: Note the host that was found
  ansible.builtin.set_fact:
    kube_control_plane_peer: >-
      {{ control_plane_last.item if control_plane_last.control_plane | default(false) else '' }}
  vars:
    control_plane_last: "{{ control_plane_search.results[-1] | default({}) }}"
  run_once: true
