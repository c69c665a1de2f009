---
# The tasks of patch-linux.yml that need no cluster.
- name: Search, download and install
  hosts: localhost
  gather_facts: false
  vars:
    kube_cluster: {}
    kube_plan: {involved: [localhost]}
  tasks:
    - name: Search
      mixedfleet.kubeadm.kubeadm_updates: {state: searched, family: "{{ kube_host.family }}"}
      register: linux_updates_search

    - name: Show
      ansible.builtin.debug:
        msg: >-
          {{ {'here': kube_host | mixedfleet.kubeadm.with_packages(linux_updates_search, [])}
             | mixedfleet.kubeadm.update_lines }}

    - name: Download
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.linux_updates, tasks_from: download}

    - name: Let something happen before the turn # noqa: command-instead-of-shell
      ansible.builtin.shell: "{{ meanwhile }}"
      changed_when: false
      when: meanwhile is defined

    - name: Install
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.linux_updates, tasks_from: install}
      when: not ansible_check_mode
