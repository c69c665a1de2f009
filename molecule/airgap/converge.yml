---
- name: Join the Windows hosts, one version behind the control plane
  ansible.builtin.import_playbook: ../../join-windows.yml
  vars:
    kube_version: 1.32.3
    kube_bundle: "{{ lookup('ansible.builtin.env', 'LAB') }}/state/bundle"
    kube_windows_csi_proxy: true
    kube_windows_exporter: true
