---
DOCUMENTATION:
  name: update_round
  short_description: (Internal) What follows a round of Windows updates
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Decides whether a host restarts, goes on, is done or has failed.
  positional: progress, most_rounds
  options:
    _input:
      description: The result of M(ansible.windows.win_updates).
      type: dict
      required: true
    progress:
      description: What this filter gave for the round before; empty for the first.
      type: dict
      required: true
    most_rounds:
      description: How many rounds may leave work to do.
      type: int
      required: true

EXAMPLES: |
  - name: Show whether the host has to restart
    ansible.builtin.debug:
      msg: "{{ (installation | mixedfleet.kubeadm.update_round({}, 5)).restart }}"

RETURN:
  _value:
    description: C(restart), C(reconnect), C(failure) and C(done), and the C(rounds) and what is C(installed) so far.
    type: dict
