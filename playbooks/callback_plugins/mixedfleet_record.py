# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ansible runs a collection's callback only if it is configured, but one beside a playbook whenever it loads that."""

from __future__ import annotations

from ansible_collections.mixedfleet.kubeadm.plugins.callback import record


class CallbackModule(record.CallbackModule):
    CALLBACK_NEEDS_ENABLED = False
