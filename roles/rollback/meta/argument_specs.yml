---
argument_specs:
  main:
    short_description: (Internal) Return a worker to its previous programs and settings
    description: A drained worker's turn in roll-back.yml. It is the rollback of a failed gate, asked for later.
    options: {}
