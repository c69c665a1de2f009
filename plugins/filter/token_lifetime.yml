---
DOCUMENTATION:
  name: token_lifetime
  short_description: (Internal) Work out how long a join token must last
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Gives the C(lifetime) argument of M(mixedfleet.kubeadm.kube_join_token), for hosts that join in one task.
  positional: forks
  options:
    _input:
      description: The C(kube_host) records of the hosts.
      type: list
      elements: dict
      required: true
    forks:
      description: How many hosts Ansible works on at a time.
      type: int
      required: true

EXAMPLES: |
  lifetime: "{{ [kube_host] | mixedfleet.kubeadm.token_lifetime(ansible_forks) }}"

RETURN:
  _value:
    description: Seconds.
    type: int
