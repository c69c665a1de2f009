---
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
