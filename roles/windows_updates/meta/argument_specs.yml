---
argument_specs:
  main:
    short_description: (Internal) Install Windows updates on nodes, in waves
    description: Installs updates on a drained host, on which the entry point C(look) found some, or a restart pending.
    options:
      kube_windows_update_categories:
        description: The categories of updates to install, or V(*) for all.
        type: list
        elements: str
      kube_windows_update_accept_list:
        description: Install only these of them. Each is a KB number, a part of a title, or a regular expression.
        type: list
        elements: str
      kube_windows_update_reject_list:
        description: Never install these, written in the same way.
        type: list
        elements: str
      kube_windows_update_skip_optional:
        description: Leave out the updates that Microsoft marks as optional, such as previews.
        type: bool
      kube_windows_update_server:
        description: V(default) for the host's own source, V(managed_server) for WSUS, or V(windows_update).
        type: str
      kube_windows_update_rounds:
        description: How many times a drained host may install and restart before it counts as failed.
        type: int
      kube_windows_update_timeout:
        description: How long one search, download or installation may take. 0 is no limit.
        type: str
