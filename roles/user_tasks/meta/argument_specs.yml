---
argument_specs:
  main:
    short_description: (Internal) Run your own tasks on drained hosts
    description: Runs a task file on a drained host, once the entry point C(look) has checked it.
    options:
      kube_tasks:
        description: For run-drained.yml, a file of tasks on the controller. Each host or group may have its own.
        type: path
