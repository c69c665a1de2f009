---
- name: Download the updates
  mixedfleet.kubeadm.kubeadm_updates:
    state: downloaded
    family: "{{ kube_host.family }}"
    offer: "{{ linux_updates_search.offer }}"
    cluster: "{{ kube_cluster }}"
  become: true
  when:
    - linux_updates_search.offer.updates | length > 0
    - inventory_hostname in kube_plan.involved
