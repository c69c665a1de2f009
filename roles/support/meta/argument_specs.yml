---
argument_specs:
  main:
    short_description: (Internal) Collect logs and configuration in a support archive
    description: Reads the play's hosts, or those in C(node), and writes one scrubbed archive in C(kube_report_dir).
    options:
      node:
        description: For collect-logs.yml, the hosts to collect from; without it, all that the run selects.
        type: list
        elements: str
      kube_report_dir:
        description: The folder on the controller for support archives.
        type: path
      kube_logs_file_mib:
        description: How many MiB of the end of each log are collected.
        type: int
      kube_logs_host_mib:
        description: How many MiB are collected from one host in all, before compression.
        type: int
