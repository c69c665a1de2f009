---
- name: Ask each member of etcd whether it can take a snapshot
  mixedfleet.kubeadm.etcd_host:
    job: member
  become: true
  ignore_unreachable: true
  failed_when: false
  register: etcd_look

- name: Choose the host, or refuse
  mixedfleet.kubeadm.etcd_plan:
    job: backup
  run_once: true
  register: etcd_planned

- name: Add the snapshot to its steps
  ansible.builtin.set_fact:
    kube_host: "{{ kube_host | mixedfleet.kubeadm.with_steps(etcd_planned.steps[inventory_hostname]) }}"
  when: inventory_hostname in etcd_planned.steps
