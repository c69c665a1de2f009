---
argument_specs:
  main:
    short_description: (Internal) Prove with probe pods that nodes work
    description: >-
      Probes the Nodes of the play's hosts, prints a table, and fails for each host that has not been shown to work. The
      same variables steer the probe in the gate of an upgrade or of patching.
    options:
      kube_probe_image:
        description: >-
          The probe's image, a copy of agnhost with a build for the host. By default C(e2e-test-images/agnhost:2.66.1)
          in C(kube_image_repo).
        type: str
      kube_probe_timeout:
        description: How long a probe pod has to start once its image is there, and then to make its checks.
        type: str
      kube_probe_pull_timeout:
        description: How long to wait for a pull of the probe's image that is under way.
        type: str
