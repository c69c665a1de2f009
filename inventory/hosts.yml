# An example to fill in. Then: ansible-playbook join-windows.yml -i inventory
# docs/inventory.md explains the groups, and docs/reference/variables.md lists every variable.
---
all:
  children:
    # One host that holds /etc/kubernetes/admin.conf is enough for a join. Upgrades need them all.
    kube_control_plane:
      hosts:
        cp-1:
          ansible_host: 192.0.2.10

    # Linux workers. A join of Windows hosts does not contact them.
    kube_node:
      hosts:
        linux-1:
          ansible_host: 192.0.2.20

    # Windows Server hosts. How to reach them is in group_vars/kube_windows.yml.
    kube_windows:
      hosts:
        win-1:
          ansible_host: 192.0.2.31
        win-2:
          ansible_host: 192.0.2.32
          # ip: 198.51.100.32  # The node's address, on a host that has several.
          # node_labels: {example.com/pool: batch}
