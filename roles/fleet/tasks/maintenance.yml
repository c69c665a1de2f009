---
# Such a host may be off, or in a technician's hands.
- name: Find the hosts that are in maintenance
  mixedfleet.kubeadm.kube_in_maintenance:
    job: "{{ kube_job }}"
    step: find
  run_once: true
  register: fleet_maintenance

- name: See whether one has been re-imaged, and is to join again
  when: inventory_hostname in fleet_maintenance.may_rejoin
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors
  block:
    - name: Look at the host, if it answers
      ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: inspect}

- name: Leave the others out, as --limit would
  mixedfleet.kubeadm.kube_in_maintenance:
    job: "{{ kube_job }}"
    step: leave_out
  run_once: true
  register: fleet_maintenance

- name: Keep the hosts that are left
  ansible.builtin.set_fact:
    kube_fleet: "{{ kube_fleet | combine(fleet_maintenance.fleet) }}"
  run_once: true

- name: Reach the cluster through a host that stays on
  ansible.builtin.include_tasks: read_cluster.yml
  when: fleet_maintenance.has_a_better_way

- name: Leave the host alone
  ansible.builtin.meta: end_host
  when: inventory_hostname not in kube_fleet.selected
