---
- name: Upgrade the control plane on {{ rolling_api_server }}
  ansible.builtin.include_tasks: api_server.yml
  vars:
    rolling_hop:
      target_version: "{{ rolling_leg.version }}"
      waypoints: ["{{ rolling_leg.version }}"]
      needs_control_plane_upgrade: true
    kube_host: "{{ hostvars[inventory_hostname].kube_host | combine(rolling_hop) }}"
  when: inventory_hostname == rolling_api_server and fleet_plan.stop_group not in groups

- name: Go on only if it is through
  ansible.builtin.import_tasks: roll_call.yml
