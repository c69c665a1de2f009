---
- name: Install what the plan showed
  become: true
  block:
    - name: Make the package manager ready, and finish an interrupted installation
      mixedfleet.kubeadm.kubeadm_updates:
        state: prepared
        family: "{{ kube_host.family }}"
        offer: "{{ linux_updates_search.offer }}"
        cluster: "{{ kube_cluster | default(omit) }}"
      timeout: &timeout "{{ lookup('mixedfleet.kubeadm.settings', 'linux_updates').kube_linux_update_timeout }}"
      register: linux_updates_ready

    # The last task judges a failure of these two, and says what to do about it.
    - name: Install the updates with apt
      mixedfleet.kubeadm.with_progress:
        module: ansible.builtin.apt
        arguments: {upgrade: safe, force_apt_get: true, lock_timeout: 600}
      environment: "{{ linux_updates_ready.environment }}"
      timeout: *timeout
      failed_when: false
      register: linux_updates_debian
      when: kube_host.family == 'debian' and linux_updates_ready.offer.updates | length > 0

    - name: Install the updates with dnf
      mixedfleet.kubeadm.with_progress:
        module: ansible.builtin.dnf
        arguments:
          name: "*"
          state: latest
          exclude: "{{ linux_updates_ready.offer.spared }}"
          nobest: true
          cacheonly: true
          use_backend: dnf4
      timeout: *timeout
      failed_when: false
      register: linux_updates_rhel
      when: kube_host.family == 'rhel' and linux_updates_ready.offer.updates | length > 0

    - name: Check that the updates are installed, and that Kubernetes and the runtime are as they were
      mixedfleet.kubeadm.kubeadm_updates:
        state: checked
        family: "{{ kube_host.family }}"
        offer: "{{ linux_updates_ready.offer }}"
        installation: >-
          {{ (linux_updates_debian if kube_host.family == 'debian' else linux_updates_rhel)
             | combine({'mending': linux_updates_ready.mending}) }}
