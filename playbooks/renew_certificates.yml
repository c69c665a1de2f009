---
- name: Bring back what has expired
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: revival

- name: Renew the control plane's certificates, one host at a time
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: renewal
    # Check mode has revived nothing, so there may be no cluster to ask.
    kube_job_hosts: >-
      {{ '!all' if ansible_check_mode and groups | mixedfleet.kubeadm.planned_for('revival', 'outage') != '!all'
         else 'kube_control_plane' }}
