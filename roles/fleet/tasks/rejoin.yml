---
# For a worker whose kubelet's certificate has expired. It is repaired as by cluster.yml, and keeps its version.
- name: Read the cluster
  ansible.builtin.import_tasks: read_cluster.yml
  when: not kube_cluster

- name: Give the kubelet a new certificate
  vars:
    kube_planned_version: "{{ kube_host.version }}"
  block:
    - name: Look at the host as for a join
      ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: inspect}
      vars:
        kube_job: join

    - name: Leave out a host that may have been removed
      ansible.builtin.fail:
        msg: >-
          {{ inventory_hostname }}: the cluster has no Node {{ kube_host.node_name }}, so it gets no certificate.
          Run cluster.yml to join it again, or take it out of the inventory.
      when: kube_host.node_name not in kube_cluster.nodes

    - name: Prepare the host
      ansible.builtin.include_role: {name: "{{ kube_node_role }}", tasks_from: prepare}

    - name: Join
      ansible.builtin.import_tasks: join.yml
