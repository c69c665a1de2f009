---
- name: Read the cluster, if it answers
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
  vars:
    fleet_cluster_is_optional: true
    fleet_reads_for_status: true
    kube_read_patience: 5

- name: Read the Linux hosts
  mixedfleet.kubeadm.kubeadm_host_status:
  become: true
  when: kube_node_role | default('') == 'mixedfleet.kubeadm.linux_node'
  register: status_linux

- name: Read the Windows hosts
  mixedfleet.kubeadm.win_kubeadm_status:
  when: kube_node_role | default('') == 'mixedfleet.kubeadm.windows_node'
  register: status_windows

- name: Compare the add-ons for Windows
  mixedfleet.kubeadm.kube_windows_addons:
    kubeconfig: "{{ kube_access.kubeconfig }}"
    api_timeout: 10
    cluster: "{{ kube_cluster }}"
    settings_of: "{{ kube_fleet.windows | first }}"
    options_of: "{{ kube_fleet.windows }}"
    try_pods: false
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
  check_mode: true
  diff: false
  changed_when: false
  # The report says why they could not be compared.
  failed_when: false
  ignore_unreachable: true
  ignore_errors: true
  register: status_add_ons
  when:
    - kube_fleet.windows | intersect(ansible_play_hosts) | length > 0
    - "'windows' in kube_cluster.nodes | default({}) | dict2items | map(attribute='value.os')"

- name: Read the pods, and report
  mixedfleet.kubeadm.kube_status:
    kubeconfig: "{{ kube_access.kubeconfig }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
  register: kube_status
