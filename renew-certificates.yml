---
- name: Renew the control plane's certificates
  ansible.builtin.import_playbook: playbooks/renew_certificates.yml
