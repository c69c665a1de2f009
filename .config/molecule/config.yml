# What every scenario shares. A scenario sets ansible.env.LAB_ARGUMENTS, the arguments of the lab's `up`.
---
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
    # The idempotence step names the tasks that changed something by their banners.
    ANSIBLE_STDOUT_CALLBACK: ansible.builtin.default
    LAB: ${MIXEDFLEET_LAB:-/tmp/mixedfleet-molecule}
    PATH: ${MOLECULE_PROJECT_DIRECTORY}/molecule/shared/bin:${PATH}
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
  create_sequence: [create]
  converge_sequence: [create, converge]
  destroy_sequence: [destroy]
