---
- name: Choose the hosts
  mixedfleet.kubeadm.kube_support:
    step: plan
  run_once: true
  register: support_plan

- name: Find the inventory's secrets, to remove them from the logs
  mixedfleet.kubeadm.kube_support:
    step: secrets
  run_once: true
  no_log: true
  register: support_secrets

# With -vvv, Ansible would print a host's answer before it is scrubbed.
- name: Collect from the hosts
  mixedfleet.kubeadm.kube_support:
    step: host
    plan: "{{ support_plan.plan }}"
  become: "{{ inventory_hostname not in kube_fleet.windows }}"
  when: inventory_hostname in support_plan.plan.hosts
  no_log: true
  register: support_host

- name: Ask SSH for the reason that it withheld under no_log
  mixedfleet.kubeadm.kube_support:
    step: cause
    plan: "{{ support_plan.plan }}"
  when: support_host.lacks_cause | default(false)

- name: Read the cluster, if it answers
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
  vars:
    fleet_cluster_is_optional: true
    kube_read_patience: 10
  when: not ansible_check_mode

- name: Collect the Nodes and their events
  mixedfleet.kubeadm.kube_support:
    step: cluster
    plan: "{{ support_plan.plan }}"
    kubeconfig: "{{ kube_access.kubeconfig }}"
    api_timeout: 10
  delegate_to: "{{ kube_access.host | default('localhost') }}"
  become: "{{ kube_access.become | default(false) }}"
  run_once: true
  no_log: true
  when: not ansible_check_mode

- name: Write the archive, and say what it lacks
  mixedfleet.kubeadm.kube_support:
    step: archive
    plan: "{{ support_plan.plan }}"
  run_once: true
  register: support_archive
