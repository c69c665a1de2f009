---
argument_specs:
  main:
    short_description: (Internal) Restore a snapshot of etcd
    description: Takes the steps that the entry point C(plan_restore) has planned.
    options:
      etcd_snapshot:
        description: >-
          What restore-etcd.yml restores. It is V(latest), a snapshot's name, or the path of its folder on a
          control-plane host or on the controller.
        type: str
