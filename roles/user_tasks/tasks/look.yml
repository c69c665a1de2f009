---
- name: Check the task file
  mixedfleet.kubeadm.kube_tasks_info:
  register: user_tasks_file

# Ansible reads the tasks and finds their modules. It runs none, also if one is tagged `always`.
- name: Have Ansible read the task file
  ansible.builtin.include_tasks:
    file: "{{ user_tasks_file.path }}"
    apply: {tags: [never], when: false}

- name: Refuse a host without which etcd could lose its quorum
  ansible.builtin.import_role: {name: mixedfleet.kubeadm.reboot, tasks_from: quorum}
  when: kube_host.joined

- name: Add the tasks
  ansible.builtin.set_fact:
    kube_host: >-
      {{ kube_host | mixedfleet.kubeadm.with_steps(
           [{'summary': 'run the tasks in ' ~ user_tasks_file.path, 'cost': 'drain'}], work=user_tasks_file.digest) }}
  when: kube_host.joined
