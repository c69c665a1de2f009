---
# The whole join in one play, for users' own playbooks.
- name: Join the play's Windows hosts
  vars:
    kube_job: join
    kube_fleet_needs: [windows, cluster]
  block:
    - name: Sort the inventory
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: check_inventory}

    - name: Refuse a host that is not one of them
      ansible.builtin.fail:
        msg: "{{ inventory_hostname }}: it is not in the group kube_windows. List it there, or play without it."
      when: inventory_hostname not in kube_fleet.windows

    - name: Plan, or refuse
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: plan}

    - name: Make the cluster ready for them
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.control_plane_addons, tasks_from: apply}
      when: not ansible_check_mode

    - name: Prepare
      ansible.builtin.import_tasks: prepare.yml

    - name: Join
      ansible.builtin.import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: join}
