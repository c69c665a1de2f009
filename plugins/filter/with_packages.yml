---
DOCUMENTATION:
  name: with_packages
  short_description: (Internal) A Linux host, with the updates that a search found
  version_added: 0.2.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - A host needs a turn when it has an update to install, an installation to finish or a restart pending.
  positional: search, restart_signs
  options:
    _input:
      description: The result of M(mixedfleet.kubeadm.kubeadm_host_info).
      type: dict
      required: true
    search:
      description: The result of M(mixedfleet.kubeadm.kubeadm_updates).
      type: dict
      required: true
    restart_signs:
      description: Why a restart is pending, if one is.
      type: list
      elements: str
      required: true

EXAMPLES: |
  - name: Show the host's steps
    ansible.builtin.debug:
      msg: "{{ (kube_host | mixedfleet.kubeadm.with_packages(search, [])).steps }}"

RETURN:
  _value:
    description: The host, with C(steps), C(changes), C(novelties) and C(left_out).
    type: dict
