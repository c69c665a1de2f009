---
- name: Keep the route, since each stop has a plan of its own
  ansible.builtin.set_fact:
    rolling_route: "{{ kube_plan }}"
  run_once: true

- name: Go each leg
  ansible.builtin.include_tasks: leg.yml
  loop: "{{ rolling_route.legs }}"
  loop_control:
    loop_var: rolling_leg
    label: "{{ rolling_leg.version }}"

- name: Plan the last waves from where the stops have left the nodes
  when: rolling_route.stages | length > 0 and fleet_plan.stop_group not in groups
  block:
    - name: Read the cluster
      ansible.builtin.include_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}

    - name: Look again at the hosts that have moved
      ansible.builtin.include_tasks: stage.yml
      vars:
        kube_planned_version: "{{ rolling_route.destinations[inventory_hostname] }}"
      when: inventory_hostname in rolling_route.destinations

    - name: Plan
      ansible.builtin.include_tasks: plan.yml
