---
argument_specs:
  main:
    short_description: (Internal) Write an offline bundle on the controller
    description: Writes what the play's hosts need for kube_version into the folder kube_bundle, or into ./bundle.
    options:
      kube_bundle_architectures:
        description: The architectures of the Linux hosts, from amd64, arm64, ppc64le and s390x.
        type: list
        elements: str
