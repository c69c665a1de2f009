---
- name: Create the cluster with kubeadm init
  mixedfleet.kubeadm.kubeadm_host:
    job: init
    host: "{{ kube_host }}"
  become: true
  when: inventory_hostname == fleet_plan.first

- name: Join the control plane
  ansible.builtin.include_tasks: join.yml
  when: inventory_hostname != fleet_plan.first
