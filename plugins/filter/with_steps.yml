---
DOCUMENTATION:
  name: with_steps
  short_description: (Internal) Add a job's steps to a host
  version_added: 0.2.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Further keyword arguments become keys of the host.
  positional: steps
  options:
    _input:
      description: The host's C(kube_host).
      type: dict
      required: true
    steps:
      description: Each has a C(summary) and a C(cost).
      type: list
      elements: dict
      required: true

EXAMPLES: |
  kube_host: "{{ kube_host | mixedfleet.kubeadm.with_steps([{'summary': 'restart', 'cost': 'drain'}]) }}"

RETURN:
  _value:
    description: The host.
    type: dict
