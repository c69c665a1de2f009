---
galaxy_info:
  author: mixedfleet.kubeadm maintainers
  description: Restarts drained hosts of either system
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
