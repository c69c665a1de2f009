---
argument_specs:
  main:
    short_description: (Internal) Check whether workloads will run on Windows
    description: Prints the findings, and fails if a pod would be rejected or would not run. It changes nothing.
    options:
      src:
        description: >-
          A manifest file or folder on the controller, for C(check-workloads.yml). While it is unset, the live cluster's
          workloads are checked.
        type: path
      kube_workload_namespaces:
        description: The namespaces of the live cluster to check. By default all.
        type: list
        elements: str
