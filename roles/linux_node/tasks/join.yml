---
- name: Join the Linux host, or repair its membership
  mixedfleet.kubeadm.kubeadm_host:
    job: join
    host: "{{ kube_host }}"
    cluster: "{{ kube_cluster }}"
    token: "{{ kube_join_token_value }}"
    certificate_key: "{{ kube_certificate_key | default(omit) }}"
  become: true
  when: kube_host.needs_join
