from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import load
from ..module_utils.workloads.check import check
from ..module_utils.workloads.findings import Finding
from ..module_utils.workloads.fleet import Fleet
from ..module_utils.workloads.policy_trials import trials_in
from ..module_utils.workloads.templates import templates_in
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.workloads.files import read_manifests


class ActionModule(Action):
    """Files are judged here, so that they and their Secrets never leave the controller."""

    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        self._refuse_contradictions()
        result = self._judge()
        if not self.arguments["show"]:
            return result
        if "findings" not in result:
            raise Refusal(f"{self.host_name}: {result.get('msg')}\nNothing was checked.")
        self.say(*result["report"], *filter(None, [result.get("summary")]))
        doomed = dict.fromkeys(found["object"] for found in result["findings"] if load(Finding, found).is_fatal)
        verdict = [f"These would not run: {', '.join(doomed)}. The findings above say why."] if doomed else []
        refuse_if_any([*result.get("unreadable", ()), *verdict])
        return result

    def _judge(self) -> dict[str, Any]:
        if self.arguments["src"] is None:
            return self.execute("kube_workload_check", self._task.args)
        manifests = read_manifests(self._find(self.arguments["src"]))
        objects = [item for item, _path in manifests.objects]
        templates = [found for item, path in manifests.objects for found in templates_in(item, path)]
        result: dict[str, Any] = {"changed": False, "findings": [], "report": []}
        if objects:
            answer = self._read_fleet(trials_in(templates, objects))
            if answer.get("failed"):
                return answer
            result = check(templates, load(Fleet, answer.get("fleet") or {}).with_classes_of(objects))
        if manifests.problems:
            result.update(failed=True, msg="\n".join(filter(None, [*manifests.problems, result.get("msg")])))
        return {**result, "unreadable": manifests.problems}

    def _refuse_contradictions(self) -> None:
        src = self.arguments["src"]
        if src == "":
            raise Refusal("src is empty. Name a file or folder, or leave it out to check the live cluster.")
        if src is None and self.arguments["use_cluster"] is False:
            raise Refusal(
                "There is nothing to check without src and without the cluster. Name a file or folder in src."
            )
        if src and self.arguments["namespaces"]:
            raise Refusal("namespaces narrows a check of the live cluster. Leave out either it or src.")

    def _find(self, src: str) -> Path:
        """Where ansible.builtin.copy would look, and then the current folder."""
        try:
            return Path(src if Path(src).is_absolute() else self._find_needle("files", src))
        except AnsibleError:
            return Path(src)

    def _read_fleet(self, trials: list[str]) -> dict[str, Any]:
        wanted = self.arguments["use_cluster"]
        is_windows = getattr(self._connection._shell, "_IS_WINDOWS", False)
        if wanted is False or (is_windows and not wanted):
            return {}
        return self.execute("kube_workload_check", {**self._task.args, "trials": trials})
