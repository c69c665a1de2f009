---
- name: Find a way to the cluster, if the inventory has any
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
  vars:
    fleet_cluster_is_optional: true

- name: Stop, since nothing could be checked
  ansible.builtin.fail:
    msg: >-
      {{ kube_access_problems | join(' ') }}
      Nothing was checked. Files can also be checked with no cluster: set src, and leave out -i and kube_kubeconfig.
  run_once: true
  when: kube_fleet.access | length > 0 and not kube_access.reached

- name: Judge the workloads
  mixedfleet.kubeadm.kube_workload_check:
    src: "{{ src | string | expanduser | realpath if src | default('') else omit }}"
    namespaces: "{{ kube_workload_namespaces | default([], true) }}"
    use_cluster: "{{ kube_access.reached }}"
    show: true
    kubeconfig: "{{ kube_access.kubeconfig }}"
    api_timeout: "{{ kube_read_patience | default(30) }}"
  delegate_to: "{{ kube_access.host }}"
  become: "{{ kube_access.become }}"
  run_once: true
