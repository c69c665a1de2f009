---
- name: Write the cluster's own settings
  mixedfleet.kubeadm.kube_settings:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    kinds: "{{ control_plane_kinds }}"
    undo: "{{ kube_settings_undo | default(false) }}"
    before_upgrade: "{{ kube_settings_before_upgrade | default(false) }}"
  vars:
    control_plane_kinds: "{{ fleet_plan.settings | select('in', kube_settings_kinds) | list }}"
  delegate_to: "{{ kube_access.host | default(omit) }}" # Ansible works this out before `when`.
  become: "{{ kube_access.become }}"
  when: control_plane_kinds | length > 0 and not ansible_check_mode
