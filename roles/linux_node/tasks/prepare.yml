---
- name: Prepare a host that is not a node yet
  become: true
  when: kube_host.step == 'join'
  block:
    - name: Install the tools that the kubelet needs, with apt
      mixedfleet.kubeadm.with_progress:
        module: ansible.builtin.apt
        arguments:
          name: "{{ kube_host.missing_packages }}"
          update_cache: true
          install_recommends: false
          lock_timeout: 600
      when: kube_host.missing_packages | length > 0 and kube_host.family == 'debian' and not ansible_check_mode

    - name: Install the tools that the kubelet needs, with dnf
      mixedfleet.kubeadm.with_progress:
        module: ansible.builtin.dnf
        arguments:
          name: "{{ kube_host.missing_packages }}"
          install_weak_deps: false
          lock_timeout: 600
      when: kube_host.missing_packages | length > 0 and kube_host.family == 'rhel' and not ansible_check_mode

    - name: Install containerd and Kubernetes, and set up the kernel
      mixedfleet.kubeadm.kubeadm_host:
        job: prepare
        host: "{{ kube_host }}"
        cluster: "{{ kube_cluster | default(omit) }}"

- name: Bring a node's settings in line, as far as that disturbs nothing
  ansible.builtin.import_tasks: stage.yml
  when: kube_host.differs
