---
- name: Roll the Windows workers
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.rolling, rolespec_validate: false}
