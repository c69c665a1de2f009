---
- name: Write the configuration from which kubeadm makes this host's manifests
  ansible.builtin.import_tasks: settings.yml
  vars:
    kube_settings_kinds: [ClusterConfiguration]
  when: not fleet_plan.first

- name: Read the cluster as it is now
  ansible.builtin.import_role:
    name: mixedfleet.kubeadm.fleet
    tasks_from: read_cluster

- name: Look at the host again
  ansible.builtin.import_role:
    name: mixedfleet.kubeadm.linux_node
    tasks_from: inspect
  vars:
    kube_job: join

- name: Choose a token and a key
  ansible.builtin.set_fact:
    control_plane_token: >-
      {{ lookup('ansible.builtin.password', '/dev/null', length=6, chars=['ascii_lowercase', 'digits']) }}.{{
         lookup('ansible.builtin.password', '/dev/null', length=16, chars=['ascii_lowercase', 'digits']) }}
    control_plane_key: "{{ lookup('ansible.builtin.password', '/dev/null', length=64, chars=['0123456789abcdef']) }}"
  no_log: true

- name: Join with secrets that last only as long as the join
  become: true
  vars:
    control_plane_peer: "{{ fleet_plan.first or kube_control_plane_peer }}"
  block:
    - name: Make the control plane ready for a new member
      delegate_to: "{{ control_plane_peer }}"
      when: kube_host.step == 'join'
      block:
        - name: Remove the etcd member that an earlier install left
          mixedfleet.kubeadm.etcd_member_remove:
            names: ["{{ kube_host.node_name }}"]
            addresses: ["{{ kube_host.address }}"]

        - name: Share the certificates, encrypted
          mixedfleet.kubeadm.kubeadm_certificates:
            key: "{{ control_plane_key }}"
            configuration: "{{ kube_cluster.configuration }}"

    - name: Release the Node that an earlier install left, or the name that a removal barred
      mixedfleet.kubeadm.kube_node_release:
        nodes: ["{{ kube_host.node_name }}"]
      delegate_to: "{{ control_plane_peer }}"
      when: >-
        kube_host.node_name in kube_cluster.removed_nodes
        or (kube_host.step == 'join' and kube_host.node_name in kube_cluster.nodes)

    - name: Create the token
      mixedfleet.kubeadm.kube_join_token:
        token: "{{ control_plane_token }}"
        nodes: ["{{ kube_host.node_name }}"]
      delegate_to: "{{ control_plane_peer }}"

    - name: Join the host
      ansible.builtin.import_role:
        name: mixedfleet.kubeadm.linux_node
        tasks_from: join
      vars:
        kube_join_token_value: "{{ control_plane_token }}"
        kube_certificate_key: "{{ control_plane_key }}"
  always:
    - name: Stop sharing the certificates
      mixedfleet.kubeadm.kubeadm_certificates:
        state: absent
      delegate_to: "{{ control_plane_peer }}"

    - name: Delete the token
      mixedfleet.kubeadm.kube_join_token:
        token: "{{ control_plane_token }}"
        nodes: ["{{ kube_host.node_name }}"]
        state: absent
      delegate_to: "{{ control_plane_peer }}"
