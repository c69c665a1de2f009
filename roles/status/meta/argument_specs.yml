---
argument_specs:
  main:
    short_description: (Internal) Report on the fleet
    description: Reads the hosts and the cluster, prints a table, and writes C(status.json) and C(status.html).
    options:
      kube_report_dir:
        description: The folder on the controller that reports and the records of runs go into, from the working folder.
        type: path
      kube_status_timeout:
        description: How long a host may take to answer the report. WinRM gets a quarter of it to connect.
        type: str
      kube_status_fail_on:
        description: With V(critical) or V(warning), the run fails after the report if a finding is that grave.
        type: str
      kube_windows_encryption_warning:
        description: >-
          Whether the report warns when pods mount Secrets on a Windows host whose drive C is not protected by
          BitLocker. Turn it off for disks that are encrypted below Windows.
        type: bool
