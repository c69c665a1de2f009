"""Sends steps to the real executor in this process. It is for steps that touch only a test's own folder."""

from __future__ import annotations

import json

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.envelope import seal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.executor import Request, serve
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Query
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import load
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import remote
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site


def send(shell, plan, query=None, fingerprint=""):
    def execute(arguments):
        request = json.loads(arguments["request"])
        return {"answer": seal(serve(shell, load(Request, request)), request["key"])}

    return remote.call(execute, Site(), query or Query(), plan, locks=False, fingerprint=fingerprint)


def carry_out(shell, *steps):
    answer = send(shell, Batch(list(steps))) if steps else remote.Answer()
    if answer.error is not None:
        raise Refusal(answer.error)
    return answer
