---
# For a while after a restart the cluster still shows the static pods as ready, and the next host would cost the quorum.
- name: Wait until the host's own API server and etcd are ready
  mixedfleet.kubeadm.kube_boot_info:
    os: linux
    steady_node: "{{ kube_host.node_name }}"
  become: true
  when: inventory_hostname in kube_fleet.control_plane

- name: Wait for its member of an external etcd
  ansible.builtin.import_tasks: quorum.yml
  vars:
    reboot_etcd_patience: 300
