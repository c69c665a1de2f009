---
- name: Plan new static pods and a turn for hosts that only keep a diary
  hosts: all
  gather_facts: false
  tasks:
    - name: Inspect
      ansible.builtin.set_fact:
        kube_node_role: pretend
        kube_access: &access {host: localhost, become: false, kubeconfig: "{{ folder }}/cluster.json"}
        kube_fleet: {access: [*access]}
        kube_host:
          node_name: "{{ inventory_hostname }}"
          steps: [{summary: a flag, cost: control-plane}, {summary: a proxy, cost: restart}]
        fleet_plan: {window_ends: "{{ window_ends }}", stop_group: stopped}
        rolling_job: "{{ kube_job | mixedfleet.kubeadm.job | combine({'turn': switch, 'control_plane': switch}) }}"
      vars:
        switch: {role: "", file: switch}

    - name: Plan
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: plan}

- name: Change the control plane, one host at a time
  hosts: all
  serial: 1
  gather_facts: false
  tasks:
    - name: Change
      ansible.builtin.include_role: {name: mixedfleet.kubeadm.rolling, tasks_from: api_server}

- name: Roll
  hosts: all
  gather_facts: false
  tasks:
    - name: Roll
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, rolespec_validate: false}

    - name: Say what the window has seen, and has left
      ansible.builtin.debug:
        msg: >-
          Seen: {{ kube_rollout.state.window.spans | map(attribute='kind') | join('; ') }}.
          Left: {{ kube_rollout.outcome.left.values() | flatten | join(', ') }}.
      run_once: true
