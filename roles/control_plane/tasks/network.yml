---
- name: Give a cluster that has no pod network one
  run_once: true
  block:
    - name: Stop until the operator's network is installed
      ansible.builtin.fail:
        msg: >-
          The control plane is up, but has no pod network, and only Flannel or Calico is installed for you, on a
          cluster with a pod subnet. Install the network (kubeconfig_localhost=true fetches a kubeconfig), then run
          the same command again to join the workers.
      when: control_plane_settings.kube_network_plugin == 'cni' or not kube_cluster.pod_cidr

    - name: Install Flannel, with settings that Windows can use
      mixedfleet.kubeadm.kube_apply:
        kubeconfig: "{{ kube_access.kubeconfig }}"
        definitions: "{{ lookup('ansible.builtin.template', 'flannel.yml.j2') | from_yaml_all | list }}"
      delegate_to: "{{ kube_access.host }}"
      become: "{{ kube_access.become }}"
      when: control_plane_settings.kube_network_plugin == 'flannel'

    - name: Install Calico, with settings that Windows can use
      mixedfleet.kubeadm.kube_calico:
        kubeconfig: "{{ kube_access.kubeconfig }}"
        cluster: "{{ kube_cluster }}"
      delegate_to: "{{ kube_access.host }}"
      become: "{{ kube_access.become }}"
      when: control_plane_settings.kube_network_plugin == 'calico'
