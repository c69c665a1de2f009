---
DOCUMENTATION:
  name: planned_for
  short_description: (Internal) Select the hosts that have a part in the plan
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Gives a play its C(hosts), from the groups of the job's last plan.
  positional: job, parts
  options:
    _input:
      description: Ansible's C(groups).
      type: dict
      required: true
    job:
      description: The plan's job.
      type: str
      required: true
    parts:
      description: The parts, each as an argument of its own.
      type: list
      elements: str
      required: true

EXAMPLES: |
  hosts: "{{ groups | mixedfleet.kubeadm.planned_for('upgrade', 'rollout') }}"

RETURN:
  _value:
    description: A host pattern, which may select none.
    type: str
