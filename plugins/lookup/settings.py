# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: settings
short_description: A host's settings, checked and with their defaults
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the collection's variables as people write them, such as V(no) for false or a list with commas, and gives
    their clean values. It fails with the name of every variable that cannot be read.
options:
  _terms:
    description: The areas whose variables are wanted, such as V(windows) or V(mirrors).
    type: list
    elements: str
    required: true
  only:
    description: Read only these variables, so that a mistake in another does not matter. The rest have their defaults.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Show where Kubernetes is downloaded from
  ansible.builtin.debug:
    msg: "{{ lookup('mixedfleet.kubeadm.settings', 'mirrors').dl_k8s_io_url }}"
"""

RETURN = r"""
_raw:
  description: For each area, its variables by name.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..module_utils.errors import Refusal
from ..module_utils.records import dump
from ..plugin_utils.inventory.variables import AREAS, host_settings


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        variables = variables or {}
        unknown = sorted(set(terms) - set(AREAS))
        if unknown:
            raise AnsibleLookupError(f"There are no settings for {', '.join(unknown)}. Use: {', '.join(AREAS)}.")
        try:
            return [
                dump(host_settings(AREAS[area], variables, self._templar, only=kwargs.get("only"))) for area in terms
            ]
        except Refusal as refusal:
            raise AnsibleLookupError(str(refusal.about(variables.get("inventory_hostname", "localhost")))) from None
