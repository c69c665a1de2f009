---
- name: Upgrade the Windows hosts
  ansible.builtin.import_playbook: ../../upgrade-cluster.yml
  vars:
    kube_version: 1.33.4
    kube_bundle: "{{ lookup('ansible.builtin.env', 'LAB') }}/state/bundle"
    kube_windows_csi_proxy: true
    kube_windows_exporter: true
    skip_confirmation: true
