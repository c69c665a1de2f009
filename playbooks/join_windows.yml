---
- name: Take the steps for Windows that disturb no workload
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: join
