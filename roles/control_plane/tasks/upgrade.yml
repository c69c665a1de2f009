---
- name: Put back what an interrupted change left
  ansible.builtin.import_tasks: put_back.yml
  when: kube_host.upgrade_interrupted

- name: Upgrade the control plane on this host
  become: true
  when: kube_host.needs_control_plane_upgrade
  vars:
    kube_settings_kinds: [ClusterConfiguration, KubeProxyConfiguration]
    kube_settings_before_upgrade: true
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

    # A flag may suit only the old release or only the new one, so both change at once.
    - name: Upgrade with the new settings
      block:
        - name: Write the configuration that kubeadm upgrades from
          ansible.builtin.import_tasks: settings.yml

        - name: Upgrade the static pods, and wait for a steady API server
          mixedfleet.kubeadm.kubeadm_host:
            job: upgrade_control_plane
            host: "{{ kube_host }}"
            cluster: "{{ kube_cluster }}"
      rescue:
        - name: Take back the configuration, which this host has not shown to work
          block:
            - name: Write the configuration as it was
              ansible.builtin.import_tasks: settings.yml
              vars:
                kube_settings_undo: true
          always:
            - name: Stop, since the upgrade has failed
              ansible.builtin.fail:
                msg: "{{ ansible_failed_result.msg }}"

- name: Save etcd before this run's first change of the control plane
  ansible.builtin.include_tasks: snapshot.yml
  vars:
    control_plane_hosts: "{{ kube_plan.api_servers | map('extract', hostvars) }}"
  when:
    - not kube_host.needs_control_plane_upgrade
    - "'control-plane' in kube_host.steps | map(attribute='cost')"
    - control_plane_hosts | selectattr('control_plane_snapshot', 'defined') | list | length == 0

# Also after an upgrade, which adds no name to a certificate, and under --limit has read the old configuration.
- name: Change the static pods' settings and certificates, and wait until the new pods are steady
  mixedfleet.kubeadm.kubeadm_host:
    job: change_control_plane
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
  become: true
  when: kube_host.converges

- name: Renew the certificates, and restart the static pods
  mixedfleet.kubeadm.kubeadm_host:
    job: renew_certificates
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
  become: true
  when: kube_host.renews | length > 0
