---
- name: Check that no volume is lost unasked
  when: not removal_choice.without_cluster
  block:
    - name: Read the cluster, if it still answers
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
      vars:
        fleet_cluster_is_optional: true
        kube_read_patience: 10

    - name: Look for volumes on the nodes' own disks
      mixedfleet.kubeadm.kube_removal_check:
        step: volumes
      delegate_to: "{{ kube_access.host | default(omit) }}" # Ansible works this out before `when`.
      become: "{{ kube_access.become }}"
      run_once: true

    - name: Forget the cluster, so that no reset depends on it
      ansible.builtin.set_fact:
        kube_cluster: {}

- name: Ask for confirmation
  mixedfleet.kubeadm.kube_confirm:
    question: "{{ removal_check.question }}"
    also: reset_confirmation
  run_once: true

- name: Keep the control plane until every worker is reset, since the next run tells the cluster by its CA
  any_errors_fatal: true
  block:
    - name: Reset the workers
      ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: reset}
      when: removal_settings.reset_nodes and inventory_hostname not in kube_fleet.control_plane

- name: Reset the control plane
  ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: reset}
  when: removal_settings.reset_nodes and inventory_hostname in kube_fleet.control_plane
