---
- name: Upgrade the control plane on this host
  become: true
  when: kube_host.needs_control_plane_upgrade
  block:
    - name: Ask whether this host begins the upgrade
      mixedfleet.kubeadm.kubeadm_host:
        job: upgrade_control_plane
        host: "{{ kube_host }}"
      check_mode: true
      diff: false
      changed_when: false
      register: control_plane_next

    - name: Save etcd first
      ansible.builtin.include_tasks: snapshot.yml
      when: control_plane_next.needs_snapshot

    - name: Upgrade the static pods, and wait for a steady API server
      mixedfleet.kubeadm.kubeadm_host:
        job: upgrade_control_plane
        host: "{{ kube_host }}"
        cluster: "{{ kube_cluster }}"
