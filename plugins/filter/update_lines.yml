---
DOCUMENTATION:
  name: update_lines
  short_description: (Internal) What the searches for updates found, for people
  version_added: 0.1.0
  author: mixedfleet.kubeadm maintainers (@mixedfleet)
  description:
    - Hosts with the same build and the same updates share their lines.
  options:
    _input:
      description: By host, what P(mixedfleet.kubeadm.with_updates#filter) gave.
      type: dict
      required: true

EXAMPLES: |
  - name: Show one host's updates
    ansible.builtin.debug:
      msg: "{{ {inventory_hostname: kube_host} | mixedfleet.kubeadm.update_lines }}"

RETURN:
  _value:
    description: The lines.
    type: list
