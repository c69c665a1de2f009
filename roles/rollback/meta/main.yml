---
galaxy_info:
  author: mixedfleet.kubeadm maintainers
  description: Returns workers to their previous programs and settings
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
