---
- name: Plan, or refuse
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: plan}
  vars:
    rolling_refusals: "{{ removal_check.problems }}"

- name: Ask etcd whether it keeps its quorum
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.control_plane, tasks_from: remove_member}
  vars:
    control_plane_check_only: true
  when: inventory_hostname in control_plane_leaving

# They hold the CA's key and every Secret, and may be the cluster's only backups.
- name: Find room for the host's etcd snapshots on a host that stays
  any_errors_fatal: true
  become: true
  when: inventory_hostname in control_plane_leaving and removal_settings.reset_nodes
  block:
    - name: List the snapshots
      mixedfleet.kubeadm.etcd_snapshot_move:
        step: list
        folder: "{{ removal_snapshot_folder }}"
        host: "{{ inventory_hostname }}"
      register: removal_snapshots

    - name: Ask what is missing there, and whether it fits
      mixedfleet.kubeadm.etcd_snapshot_move:
        step: expect
        folder: "{{ removal_snapshot_folder }}"
        host: "{{ inventory_hostname }}"
        files: "{{ removal_snapshots.files }}"
      delegate_to: "{{ removal_snapshot_keeper }}"
      register: removal_snapshot_room
      when: removal_has_snapshots

    - name: Say where the snapshots go
      ansible.builtin.debug:
        msg: >-
          {{ inventory_hostname }}: its etcd snapshots move to {{ removal_snapshot_room.folder }} on
          {{ removal_snapshot_keeper }}.
      when: removal_has_snapshots

- name: Ask for confirmation
  mixedfleet.kubeadm.kube_confirm:
    question: "{{ removal_check.question }}"
    also: "{{ 'reset_confirmation' if removal_job == 'reset' else omit }}"
  run_once: true

- name: Copy the host's etcd snapshots to a host that stays
  any_errors_fatal: true
  when: removal_has_snapshots and not ansible_check_mode
  block:
    - name: Copy each piece
      ansible.builtin.include_tasks: copy_snapshot_piece.yml
      loop: "{{ removal_snapshot_room.pieces | default([]) }}"
      loop_control:
        loop_var: removal_piece

    - name: Check the copies against their SHA-256
      mixedfleet.kubeadm.etcd_snapshot_move:
        step: verify
        folder: "{{ removal_snapshot_folder }}"
        host: "{{ inventory_hostname }}"
        files: "{{ removal_snapshots.files }}"
      delegate_to: "{{ removal_snapshot_keeper }}"
      become: true

- name: Take the hosts out
  when: not ansible_check_mode
  block:
    - name: Claim and drain the nodes
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: drain_all}

    - name: Delete the snapshots that were copied
      mixedfleet.kubeadm.etcd_snapshot_move:
        step: delete
        folder: "{{ removal_snapshot_folder }}"
        host: "{{ inventory_hostname }}"
        files: "{{ removal_snapshots.files }}"
      become: true
      when: removal_snapshots.files is defined

    - name: Remove their etcd members
      ansible.builtin.include_role: {name: mixedfleet.kubeadm.control_plane, tasks_from: remove_member}
      when: inventory_hostname in control_plane_leaving

    - name: Reset the hosts
      ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: reset}
      when: removal_settings.reset_nodes

- name: Keep out the nodes that keep their credentials, and revoke the rights of kube-proxy
  mixedfleet.kubeadm.kube_node_revoke:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    nodes: "{{ ansible_play_hosts | map('extract', removal_check.nodes) | list }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true

- name: Delete the Nodes
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, tasks_from: delete_all}
  when: not ansible_check_mode
