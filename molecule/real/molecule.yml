# Takes spare Windows hosts of your own through join, verify, upgrade and removal. See docs/what-is-tested.md.
---
ansible:
  env:
    PATH: ${PATH}
  executor:
    args:
      ansible_playbook: ["--inventory=${MIXEDFLEET_INVENTORY:-MIXEDFLEET_INVENTORY-is-not-set}"]
scenario:
  test_sequence:
    - prepare
    - converge
    - idempotence
    - verify
    - side_effect upgrade.yml
    - verify
    - side_effect remove.yml
