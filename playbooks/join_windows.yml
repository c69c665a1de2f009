---
- name: Take the steps for Windows that disturb no workload
  ansible.builtin.import_playbook: converge.yml
  vars:
    kube_job: join
    kube_job_hosts: kube_windows
    kube_fleet_needs: [windows, cluster, plan]
