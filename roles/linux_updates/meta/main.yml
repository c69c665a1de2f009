---
galaxy_info:
  author: mixedfleet.kubeadm maintainers
  description: Finds and installs Linux updates on nodes
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
