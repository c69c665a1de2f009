---
# A second try remembers what the first has installed, and so sees an update that Windows rolls back.
- name: Begin the rounds
  ansible.builtin.set_fact:
    windows_updates_progress: "{{ windows_updates_progress | combine({'rounds': 0, 'failure': ''}) }}"

- name: Install and restart until nothing is left
  ansible.builtin.include_tasks: round.yml

- name: Read the patched host
  mixedfleet.kubeadm.win_kubeadm_info:
  register: windows_updates_after

- name: Show the new build, and what was installed
  ansible.builtin.debug:
    msg: "{{ [windows_updates_builds] + windows_updates_progress.installed.values() | list }}"
  vars:
    windows_updates_system: "{{ windows_updates_after.snapshot.facts.system }}"
    windows_updates_builds: >-
      {{ kube_host.changes[0] }} -> {{ windows_updates_system.build }}.{{ windows_updates_system.revision }}
