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

- name: Copy the snapshot to this machine
  mixedfleet.kubeadm.etcd_host:
    job: fetch
    folder: "{{ control_plane_snapshot.files[0] | dirname }}"
    keep: "{{ control_plane_backups.etcd_backup_retention_count if control_plane_prunes_copies else 0 }}"
  vars:
    control_plane_prunes_copies: "{{ kube_job | default('') == 'backup_etcd' and control_plane_snapshot.healthy }}"
  become: true
  when:
    - control_plane_backups.etcd_backup_fetch_dir is not none
    - control_plane_snapshot.files | length > 0
