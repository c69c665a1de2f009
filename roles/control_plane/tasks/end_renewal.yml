---
- name: Renew the fetched kubeconfig
  ansible.builtin.import_tasks: kubeconfig.yml
  vars:
    control_plane_has_renewed: true

- name: Let the next run start afresh
  mixedfleet.kubeadm.kubeadm_host:
    job: end_renewal
    host: "{{ kube_host }}"
  become: true
  when: fleet_plan.stop_group not in groups
