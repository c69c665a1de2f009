---
DOCUMENTATION:
  name: registrations
  short_description: (Internal) Reduce host records to names, labels and taints
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Gives the C(nodes) argument of M(mixedfleet.kubeadm.kube_node_labels).
  positional: listed_as
  options:
    _input:
      description: The C(kube_host) records of some hosts.
      type: list
      elements: dict
      required: true
    listed_as:
      description: Their names in the inventory, in the same order. One that is not its node's is given as C(host).
      type: list
      elements: str

EXAMPLES: |
  nodes: "{{ [kube_host] | mixedfleet.kubeadm.registrations }}"

RETURN:
  _value:
    description: For each host, its node's C(name), C(labels) and C(taints).
    type: list
    elements: dict
