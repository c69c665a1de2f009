---
- name: Install the updates
  ansible.builtin.import_tasks: install.yml

- name: Ask whether the host needs a restart
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: signs}

- name: Stop at a host that might not come back
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: guard}
  when: reboot_signs | length > 0

- name: Restart
  ansible.builtin.include_role: {name: mixedfleet.kubeadm.reboot, tasks_from: restart}
  when: reboot_signs | length > 0

- name: Let a control plane come up that an interrupted run may have restarted
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: settle}
  when: reboot_signs | length == 0
