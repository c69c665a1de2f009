---
galaxy_info:
  author: mixedfleet.kubeadm maintainers
  description: Plans backups of etcd, and restores them
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
