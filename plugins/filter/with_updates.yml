---
DOCUMENTATION:
  name: with_updates
  short_description: (Internal) A Windows host, with the updates that a search found
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - A host needs a turn when it has an update to install or a restart pending.
  positional: search
  options:
    _input:
      description: The result of M(mixedfleet.kubeadm.win_kubeadm_info).
      type: dict
      required: true
    search:
      description: The result of M(ansible.windows.win_updates).
      type: dict
      required: true

EXAMPLES: |
  - name: Show whether the host needs a turn
    ansible.builtin.debug:
      msg: "{{ (kube_host | mixedfleet.kubeadm.with_updates(search)).needs_roll }}"

RETURN:
  _value:
    description: The host, with C(needs_roll), C(changes), C(novelties) and C(left_out).
    type: dict
