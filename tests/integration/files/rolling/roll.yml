---
- name: Roll hosts that only keep a diary
  hosts: all
  gather_facts: false
  vars:
    kube_node_role: pretend
    rolling_job: "{{ kube_job | mixedfleet.kubeadm.job | combine({'turn': {'role': '', 'file': 'switch'}}) }}"
    kube_access: {host: localhost, become: false, kubeconfig: "{{ folder }}/cluster.json"}
    kube_fleet: {access: ["{{ kube_access }}"]}
  tasks:
    - name: Inspect
      ansible.builtin.set_fact:
        kube_host: {node_name: "{{ inventory_hostname }}", needs_roll: true, steps: "{{ steps | default([]) }}"}

    - name: Plan
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: plan}

    # Imported and skipped, its tasks would overwrite what the plan has registered.
    - name: Roll
      ansible.builtin.include_role: {name: mixedfleet.kubeadm.rolling, rolespec_validate: false}
      when: holds is undefined

    - name: Hold the control plane's lock, or the nodes of a removal, through a step
      when: holds is defined
      block:
        - name: Claim
          ansible.builtin.include_role:
            name: mixedfleet.kubeadm.rolling
            tasks_from: "{{ holds }}"

        - name: Take the step
          ansible.builtin.include_tasks: "{{ kube_before_drain_tasks }}"

    - name: Say what was done
      ansible.builtin.debug:
        msg: "Done: {{ kube_rollout.outcome.done | join(', ') }}."
      run_once: true
