---
- name: Take a snapshot of etcd
  mixedfleet.kubeadm.etcd_snapshot:
    folder: "{{ control_plane_backups.etcd_backup_prefix }}"
    keep: "{{ control_plane_backups.etcd_backup_retention_count }}"
  become: true
  register: control_plane_snapshot

- name: Say where the snapshot is
  ansible.builtin.debug:
    msg: "{{ control_plane_snapshot.msg }}"

- name: Copy the snapshot off the host
  vars:
    control_plane_copy: >-
      {{ control_plane_backups.etcd_backup_fetch_dir | expanduser | realpath }}/{{
         control_plane_snapshot.files[0] | dirname | basename }}
  when:
    - control_plane_backups.etcd_backup_fetch_dir is not none
    - control_plane_snapshot.files | length > 0
    - not ansible_check_mode
  block:
    - name: Make a private folder for the copy
      ansible.builtin.file:
        path: "{{ control_plane_copy }}"
        state: directory
        mode: "0700"
      delegate_to: localhost
      vars:
        ansible_become: false

    - name: Fetch the snapshot
      ansible.builtin.fetch:
        src: "{{ item }}"
        dest: "{{ control_plane_copy }}/"
        flat: true
      become: true
      loop: "{{ control_plane_snapshot.files }}"
