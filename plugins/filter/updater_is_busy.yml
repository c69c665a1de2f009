---
DOCUMENTATION:
  name: updater_is_busy
  short_description: (Internal) Whether Windows Update refused because it is installing something else
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Such a refusal ends by itself, unlike one for a pending restart.
  options:
    _input:
      description: The result of M(ansible.windows.win_updates).
      type: dict
      required: true

EXAMPLES: |
  - name: Show whether to try again later
    ansible.builtin.debug:
      msg: "{{ installation | mixedfleet.kubeadm.updater_is_busy }}"

RETURN:
  _value:
    description: Whether another installation is under way.
    type: bool
