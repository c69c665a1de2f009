---
# The node is never sent forward unasked. On a host that is back, this changes nothing and reads the kubelet's log.
- name: Finish the rollback, and read the log
  ansible.builtin.import_tasks: main.yml

- name: Leave the node out of service
  ansible.builtin.set_fact:
    rolling_rollback_failure: >-
      It keeps its previous programs and settings. To take it forward again, leave the inventory as it was, and run
      upgrade-cluster.yml --limit {{ inventory_hostname }}.
