---
- name: Bundle the version to join with
  ansible.builtin.import_playbook: ../../bundle.yml
  vars:
    kube_version: 1.32.3
    kube_bundle: "{{ lookup('ansible.builtin.env', 'LAB') }}/state/bundle"
    kube_windows_csi_proxy: true
    kube_windows_exporter: true

- name: Export the images, and cut the Windows hosts off
  hosts: localhost
  gather_facts: false
  vars:
    lab: "{{ lookup('ansible.builtin.env', 'LAB') }}"
    images: "{{ lab }}/state/bundle/images/windows"
  module_defaults:
    ansible.builtin.command:
      chdir: "{{ playbook_dir }}/../.."
  tasks:
    - name: Export each image that the bundle lists
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, save-image, "{{ lab }}", "{{ item }}", "{{ archive }}"]
        creates: "{{ archive }}"
      vars:
        archive: "{{ images }}/{{ item | basename | replace(':', '-') }}.tar"
      loop: "{{ lookup('ansible.builtin.file', images ~ '/images.txt').split() }}"

    - name: Let them reach the API server alone
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, fault, "{{ lab }}", "{{ item }}", air-gap]
      loop: "{{ groups.kube_windows }}"
      changed_when: true

- name: Add the version to upgrade to, and record the images
  ansible.builtin.import_playbook: ../../bundle.yml
  vars:
    kube_version: 1.33.4
    kube_bundle: "{{ lookup('ansible.builtin.env', 'LAB') }}/state/bundle"
    kube_windows_csi_proxy: true
    kube_windows_exporter: true
