---
galaxy_info:
  author: mixedfleet.kubeadm maintainers
  description: Runs a user's task file on drained hosts
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
