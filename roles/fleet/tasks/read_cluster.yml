---
# With fleet_cluster_is_optional, a cluster that cannot be read leaves kube_cluster empty, and kube_access_problems says
# why. kube_access.reached then tells whether the API server may still answer other questions.
- name: Read the cluster
  mixedfleet.kubeadm.kube_cluster_info:
    kubeconfig: "{{ fleet_way.kubeconfig }}"
    api_timeout: "{{ kube_read_patience | default(30) }}"
    attempt: true
    for_status: "{{ fleet_reads_for_status | default(false) }}"
    settings_of: "{{ kube_fleet.control_plane if fleet_compares_settings else [] }}"
  loop: "{{ kube_fleet.access if kube_read_patience | default(30) | int > 0 else [] }}"
  loop_control:
    loop_var: fleet_way
    label: "{{ fleet_way.host }}"
    break_when: fleet_reading.cluster is defined
  delegate_to: "{{ fleet_way.host }}"
  become: "{{ fleet_way.become }}"
  run_once: true
  # For a host outside --limit whose connection settings cannot work.
  ignore_errors: true
  register: fleet_reading

- name: Keep what was read, and the way that worked
  ansible.builtin.set_fact:
    kube_cluster: "{{ fleet_best.cluster | default({}) }}"
    kube_access: "{{ fleet_best.fleet_way | combine({'reached': fleet_best.reached}) }}"
    kube_access_problems: "{{ fleet_tried | selectattr('msg', 'defined') | map(attribute='msg') | list }}"
  vars:
    fleet_tried: "{{ fleet_reading.results | default([]) }}"
    fleet_no_way: {reached: false, fleet_way: {host: localhost, become: false, kubeconfig: ""}}
    fleet_best: "{{ ([fleet_no_way] + fleet_tried | selectattr('reached', 'defined') | list) | last }}"
  run_once: true

- name: Stop, since the cluster cannot be read
  ansible.builtin.fail:
    msg: |-
      {{ kube_access_problems | join(fleet_newline) }}
      The cluster cannot be read. Check that a host of kube_control_plane answers and holds /etc/kubernetes/admin.conf,
      or set kube_kubeconfig to an administrator's kubeconfig on this machine.
      If the control plane's certificates have expired, which status.yml tells, run renew-certificates.yml.
  vars:
    fleet_newline: "\n"
  run_once: true
  when: not kube_cluster and not fleet_cluster_is_optional | default(false)
