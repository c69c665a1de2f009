---
- name: Get ready, while the cluster runs on
  become: true
  when: inventory_hostname == etcd_planned.decision.host
  block:
    - name: Note the restore
      mixedfleet.kubeadm.etcd_host: {job: begin, decision: "{{ etcd_planned.decision }}"}

    - name: Install the tools that a bare host lacks
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.linux_node, tasks_from: tools}

    - name: Build etcd's new data from the snapshot
      mixedfleet.kubeadm.etcd_host: {job: prepare, decision: "{{ etcd_planned.decision }}"}

- name: Stop the control plane, and keep its data
  mixedfleet.kubeadm.etcd_host: {job: stop, decision: "{{ etcd_planned.decision }}"}
  become: true
  when: inventory_hostname in etcd_planned.stops

# Too much depends on this to leave it to any_errors_fatal, which looks at one play's failures only.
- name: Go on only if every old member has stopped
  ansible.builtin.fail:
    msg: >-
      {{ etcd_planned.steps | list | difference(ansible_play_hosts) | join(', ') }}: failed or could not be reached, and
      may still serve the old data. Mend that, and run the same command again.
  when: etcd_planned.steps | list is not subset(ansible_play_hosts)

- name: Start the snapshot's control plane
  mixedfleet.kubeadm.etcd_host: {job: start, decision: "{{ etcd_planned.decision }}"}
  become: true
  when: inventory_hostname == etcd_planned.decision.host

- name: Give the other control-plane hosts the files that no join brings
  become: true
  when: etcd_planned.gives_files
  block:
    - name: Read the files that the control plane needs beside kubeadm's
      mixedfleet.kubeadm.etcd_host: {job: read_files, decision: "{{ etcd_planned.decision }}"}
      register: etcd_files
      no_log: true
      when: inventory_hostname == etcd_planned.decision.host

    - name: Write the files that the control plane needs beside kubeadm's
      mixedfleet.kubeadm.etcd_host:
        job: give_files
        decision: "{{ etcd_planned.decision }}"
        pieces: "{{ hostvars[etcd_planned.decision.host].etcd_files.pieces }}"
      when: inventory_hostname != etcd_planned.decision.host

- name: Fit the restored cluster to its one member, and compare the fleet
  mixedfleet.kubeadm.etcd_host: {job: finish, decision: "{{ etcd_planned.decision }}"}
  become: true
  when: inventory_hostname == etcd_planned.decision.host
