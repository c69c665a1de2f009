---
# Runs on every selected host, so that one is left to say why the run stops. removal_job is remove or reset.
- name: Choose the hosts
  mixedfleet.kubeadm.kube_removal_check:
    step: "{{ removal_job }}"
  run_once: true
  register: removal_choice

- name: Gather the hosts that leave
  ansible.builtin.group_by:
    key: "{{ removal_choice.group }}"
  changed_when: false
  when: removal_leaves

- name: Prefer a control-plane host that stays as the way to the cluster
  ansible.builtin.set_fact:
    kube_fleet: "{{ kube_fleet | combine({'access': removal_choice.access}) }}"
  run_once: true

- name: Read the cluster
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
  when: not removal_choice.takes_down

- name: Inspect the hosts that leave
  ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: inspect}
  when: removal_leaves and removal_settings.reset_nodes

- name: Ask the nodes that stay where they reach the cluster, if a control-plane host leaves
  ignore_unreachable: true
  # failed_when does not cover connection settings that cannot work.
  ignore_errors: true # noqa: ignore-errors
  when: not removal_leaves and removal_choice.hosts | intersect(kube_fleet.control_plane) | length > 0
  block:
    - name: Ask the Linux hosts
      mixedfleet.kubeadm.kubeadm_host_info:
      become: true
      register: removal_linux
      failed_when: false
      when: inventory_hostname not in kube_fleet.windows

    - name: Ask the Windows hosts
      mixedfleet.kubeadm.win_kubeadm_info:
      register: removal_windows
      failed_when: false
      when: inventory_hostname in kube_fleet.windows

- name: Check that the hosts are the ones meant, and that no node depends on them
  mixedfleet.kubeadm.kube_removal_check:
    step: hosts
    choice: "{{ removal_choice }}"
  run_once: true
  register: removal_check

- name: Note the Nodes of the hosts that are not contacted
  ansible.builtin.set_fact:
    kube_host:
      node_name: "{{ removal_check.nodes[inventory_hostname].node_name }}"
      contacted: false
  when: removal_leaves and not removal_settings.reset_nodes
