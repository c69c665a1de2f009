---
argument_specs:
  main:
    short_description: (Internal) Restart hosts
    description: Restarts a drained host, to which the entry point C(look) gave that step.
    options:
      kube_reboot_only_if_needed:
        description: Have reboot.yml take only the hosts that show a sign of a pending restart.
        type: bool
      kube_linux_reboot_timeout:
        description: How long a Linux host may take to answer again after a restart.
        type: str
