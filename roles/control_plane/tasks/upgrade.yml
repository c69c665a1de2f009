---
- name: Put back what an interrupted change left
  ansible.builtin.import_tasks: put_back.yml
  when: kube_host.upgrade_interrupted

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

- name: Bring the control plane's settings in line on this host
  become: true
  when: kube_host.differs and 'control-plane' in kube_host.steps | map(attribute='cost')
  block:
    - name: Save etcd first, once in a run
      ansible.builtin.include_tasks: snapshot.yml
      when:
        - not kube_host.needs_control_plane_upgrade
        - kube_plan.api_servers | map('extract', hostvars) | selectattr('control_plane_snapshot', 'defined') | list == []

    - name: Change the static pods and their certificates, and wait until the new ones are steady
      mixedfleet.kubeadm.kubeadm_host:
        job: change_control_plane
        host: "{{ kube_host }}"
        cluster: "{{ kube_cluster }}"
