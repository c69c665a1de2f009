---
- name: Read a piece of a snapshot
  mixedfleet.kubeadm.etcd_snapshot_move:
    step: read
    folder: "{{ removal_snapshot_folder }}"
    host: "{{ inventory_hostname }}"
    piece: "{{ removal_piece }}"
  become: true
  register: removal_snapshot_piece
  no_log: true

- name: Write it on the host that stays
  mixedfleet.kubeadm.etcd_snapshot_move:
    step: write
    folder: "{{ removal_snapshot_folder }}"
    host: "{{ inventory_hostname }}"
    piece: "{{ removal_piece }}"
    content: "{{ removal_snapshot_piece.content }}"
  delegate_to: "{{ removal_snapshot_keeper }}"
  become: true
