---
- name: Prepare a host that is not a node yet
  become: true
  when: kube_host.step == 'join'
  block:
    - name: Install the tools that the kubelet needs
      ansible.builtin.import_tasks: tools.yml

    - name: Install containerd and Kubernetes, and set up the kernel
      mixedfleet.kubeadm.kubeadm_host:
        job: prepare
        host: "{{ kube_host }}"
        cluster: "{{ kube_cluster | default(omit) }}"

- name: Bring a node's settings in line, as far as that disturbs nothing
  ansible.builtin.import_tasks: stage.yml
  when: kube_host.differs
