---
- name: Look at each host, whether or not all answer
  ignore_unreachable: true
  block:
    - name: Look at the Linux host, and at its snapshots
      mixedfleet.kubeadm.etcd_host:
        job: look
      become: true
      failed_when: false
      register: etcd_look
      when: inventory_hostname not in kube_fleet.windows

    - name: Ask the Windows host who it is
      mixedfleet.kubeadm.win_kubeadm_info:
      failed_when: false
      register: etcd_windows_look
      when: inventory_hostname in kube_fleet.windows

- name: Choose and verify the snapshot, or refuse
  mixedfleet.kubeadm.etcd_plan:
    job: restore
  run_once: true
  register: etcd_planned

- name: Check the host that is to restore it, and those that are to stop
  mixedfleet.kubeadm.etcd_host: {job: try, decision: "{{ etcd_planned.decision }}"}
  become: true
  any_errors_fatal: true
  when: inventory_hostname in etcd_planned.stops

- name: Add the restore to the steps
  ansible.builtin.set_fact:
    kube_host: >-
      {{ kube_host | mixedfleet.kubeadm.with_steps(etcd_planned.steps[inventory_hostname],
           family=etcd_look.family, missing_packages=etcd_look.missing_packages) }}
  when: inventory_hostname in etcd_planned.steps
