# Windows hosts that reach the API server and nothing else join, and are upgraded, from a bundle that is pushed to them.
# They have CSI proxy and windows_exporter, which the bundle has to hold too.
# The rest is in .config/molecule/config.yml.
---
ansible:
  env:
    LAB_ARGUMENTS: --version 1.33.4 --linux 0 --windows 1
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, side_effect, verify, destroy]
