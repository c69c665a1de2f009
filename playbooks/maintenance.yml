---
- name: Take nodes out of service and leave them out, or bring them back
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: maintenance
