---
- name: Take every step of the plan
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: cluster
