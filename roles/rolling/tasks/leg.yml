---
- name: Take the API servers to {{ rolling_leg.version }}
  ansible.builtin.include_tasks: hop.yml
  loop: "{{ rolling_leg.api_servers }}"
  loop_control:
    loop_var: rolling_api_server

- name: Read the cluster
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
  vars:
    kube_read_patience: 120 # kubeadm may be restarting the API server.
  when: fleet_plan.stop_group not in groups

- name: Give their turns to the nodes that stop here
  when: rolling_leg.stops | length > 0 and fleet_plan.stop_group not in groups
  block:
    - name: Look at them
      ansible.builtin.include_tasks: stage.yml
      vars:
        kube_planned_version: "{{ rolling_leg.stops[inventory_hostname] }}"
      when: inventory_hostname in rolling_leg.stops

    - name: Plan their waves
      ansible.builtin.include_tasks: plan.yml

    - name: Roll them
      ansible.builtin.include_tasks: main.yml
