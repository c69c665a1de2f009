---
argument_specs:
  main:
    short_description: (Internal) Install Linux updates on nodes, in waves
    description: A drained host's turn. The entry point C(look) has found its updates, and C(download) has fetched them.
    options:
      kube_linux_update_reject_list:
        description: Packages that are neither upgraded nor installed. V(*) and V(?) are wildcards.
        type: list
        elements: str
      kube_linux_update_timeout:
        description: How long one host's installation may take. 0 is no limit.
        type: str
