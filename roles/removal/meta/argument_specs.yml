---
argument_specs:
  main:
    short_description: (Internal) Take hosts out of the cluster
    description: Drains the play's hosts, removes their etcd members, resets them and deletes their Nodes.
    options:
      node:
        description: The inventory names of the hosts to remove, or for maintenance.yml, as a list or with commas.
        type: list
        elements: str
      reset_nodes:
        description: Whether the hosts are contacted and reset. Set it to false for a dead host. Default true.
        type: bool
      skip_confirmation:
        description: Go on without asking. Default false.
        type: bool
      reset_confirmation:
        description: The same, for reset.yml alone. Default false.
        type: bool
      kube_reset_without_cluster:
        description: >-
          Let reset.yml with --limit reset hosts without draining them or deleting their Nodes, for when the cluster is
          gone. Default false.
        type: bool
