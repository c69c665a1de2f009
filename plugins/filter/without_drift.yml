---
DOCUMENTATION:
  name: without_drift
  short_description: (Internal) Take from a host what differs from the inventory
  version_added: 0.2.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - For a job that has only the steps that it adds.
  options:
    _input:
      description: The host's C(kube_host).
      type: dict
      required: true

EXAMPLES: |
  kube_host: "{{ kube_host | mixedfleet.kubeadm.without_drift }}"

RETURN:
  _value:
    description: The host, with no step and no version to go to.
    type: dict
