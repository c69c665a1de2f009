---
- name: Verify the fleet
  ansible.builtin.import_playbook: ../shared/verify_fleet.yml

- name: Verify the air gap
  hosts: localhost
  gather_facts: false
  vars:
    requests: "{{ lookup('ansible.builtin.file', lookup('ansible.builtin.env', 'LAB') ~ '/state/mirror/log') }}"
    senders: "{{ requests | regex_findall('^([0-9.]+) ', multiline=true) | unique }}"
  tasks:
    - name: Every node is at the new version
      ansible.builtin.assert:
        that: nodes | map(attribute='status.nodeInfo.kubeletVersion') | reject('match', 'v1.33.4') == []
        quiet: true

    - name: Every Windows node runs the exporter
      ansible.builtin.assert:
        that: running | map(attribute='spec.nodeName') | sort == groups.kube_windows | sort
        quiet: true
      vars:
        running: >-
          {{ pods | selectattr('metadata.name', 'search', 'exporter') | selectattr('status.phase', 'eq', 'Running') }}

    - name: Every Windows node has CSI proxy's pipes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, tests.lab, exec, "{{ lab }}", "{{ item }}", ls, "{{ pipe }}"]
        chdir: "{{ playbook_dir }}/../.."
      vars:
        lab: "{{ lookup('ansible.builtin.env', 'LAB') }}"
        pipe: /run/windows/pipes/csi-proxy-smb-v1
      loop: "{{ groups.kube_windows }}"
      changed_when: false

    - name: The mirror and the registry heard from the control plane, and from no Windows host
      ansible.builtin.assert:
        that:
          - hostvars['cp-1'].ansible_host in senders
          - groups.kube_windows | map('extract', hostvars, 'ansible_host') | intersect(senders) == []
        fail_msg: "They heard from {{ senders }}."
        quiet: true
