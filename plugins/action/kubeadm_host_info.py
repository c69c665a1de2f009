# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

import base64
import gzip
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, ClassVar

from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.linux.facts import JOIN, Facts, Host
from ..module_utils.linux.foreign_config import ForeignConfig
from ..module_utils.linux.manifest_preview import Preview
from ..module_utils.records import dump, load
from ..module_utils.release.versions import Version
from ..plugin_utils.bundle.folder import path_in_bundle
from ..plugin_utils.control_plane.hand_edits.check import Verdict, judge_edits
from ..plugin_utils.fleet.identity import identity_of
from ..plugin_utils.linux import preflight
from ..plugin_utils.linux.action import credentials_of, site_argument
from ..plugin_utils.linux.bundle import DownloadingAction
from ..plugin_utils.linux.situation import assess, plan_steps
from ..plugin_utils.own_settings.linux import containerd_problems


class ActionModule(DownloadingAction):
    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {
        "job": {"type": "str", "choices": ["cluster", "join", "upgrade", "reset", "none"], "default": "none"},
        "cluster": {"type": "dict"},
        "upgrade_follows": {"type": "bool", "default": False},
    }

    def work(self) -> dict[str, Any]:
        site, job = self.site(self.arguments["cluster"]), self.arguments["job"]
        parts = ("join", "upgrade") if job == "cluster" else (job,)
        api_server = site.cluster.api_server if site.cluster and "join" in parts else ""
        reading = self.call({"api_server": api_server}, "mixedfleet.kubeadm.kubeadm_host_facts")
        if reading.get("failed"):
            return reading
        now = time.time() + (site.cluster.clock_offset if site.cluster else 0)
        facts = load(Facts, reading["facts"])
        credentials = credentials_of(facts, site.cluster, now)
        host = assess(facts, credentials, site, job)
        case = preflight.Case(facts, credentials, site, host, facts.clock - now, self.arguments["upgrade_follows"])
        edits = judge_edits(partial(self._preview, host), facts, site, host) if "upgrade" in parts else Verdict()
        may_replace = "join" in parts and host.step == JOIN and reading["has_foreign_config"]
        losses = containerd_problems(self._foreign_config, site) if may_replace else []
        parts = parts if host.joined else parts[:1]
        problems = dict.fromkeys(problem for part in parts for problem in preflight.problems(case, part))
        refuse_if_any([*problems, *edits.problems, *losses])
        for warning in (*(warning for part in parts for warning in preflight.warnings(case, part)), *edits.warnings):
            self.warn(f"{self.host_name}: {warning}")
        identity = identity_of(facts.ca_certificate, facts.client_certificate, facts.addresses, facts.kubelet_server)
        rejoins = job == "cluster" and host.needs_join and bool(site.cluster and host.node_name in site.cluster.nodes)
        found = {**dump(host), "identity": dump(identity), "steps": dump(plan_steps(host, job)), "rejoins": rejoins}
        # The facts that Ansible discovered on the way, such as the host's Python, spare later tasks the search.
        return {"changed": False, "ansible_facts": reading.get("ansible_facts", {}), **found}

    def _preview(self, host: Host, borrowed: Sequence[Version], echo: Mapping[str, str]) -> Preview:
        site, bundle = self.slim_site(), self.bundle
        downloads = [site.mirrors.kubernetes(version, "linux", host.architecture, "kubeadm") for version in borrowed]
        files = {
            item.path: bundle.file_for(item) for item in downloads if bundle and path_in_bundle(item) in bundle.files
        }
        with self.supplied(site, files) if bundle and borrowed else nullcontext(site) as supplied:
            arguments = {"host": dump(host), "borrowed": dump(borrowed), "echo": json.dumps(echo) if echo else None}
            answer = self.call(
                {**arguments, "site": site_argument(supplied)}, "mixedfleet.kubeadm.kubeadm_manifest_facts"
            )
        return load(Preview, self._unpacked(answer, "content"))

    def _foreign_config(self) -> ForeignConfig:
        answer = self.call({"full": False, "containerd": True}, "mixedfleet.kubeadm.kubeadm_host_facts")
        return load(ForeignConfig, self._unpacked(answer, "containerd"))

    def _unpacked(self, answer: Mapping[str, Any], key: str) -> Any:
        if answer.get("failed"):
            raise Refusal(answer["msg"].removeprefix(f"{self.host_name}: "))
        return json.loads(gzip.decompress(base64.b64decode(answer[key])))
