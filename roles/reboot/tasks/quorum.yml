---
- name: Make sure that every member of an external etcd is healthy
  mixedfleet.kubeadm.kube_boot_info:
    etcd_timeout: "{{ reboot_etcd_patience | default(300 if reboot_was_begun else 10) }}"
    for_etcd_member: "{{ 'etcd' in group_names }}"
  delegate_to: "{{ inventory_hostname if inventory_hostname in kube_fleet.control_plane else kube_access.host }}"
  become: "{{ inventory_hostname in kube_fleet.control_plane or kube_access.become }}"
  when:
    - kube_cluster.external_etcd
    - inventory_hostname in kube_fleet.control_plane or 'etcd' in group_names
