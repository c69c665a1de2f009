# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.linux.facts import APT, DNF, Query
from ..module_utils.linux.packages.updater import UNKNOWN_MANAGER, Offer
from ..module_utils.records import dump, load
from ..module_utils.settings import variable_names
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.linux import remote, steps
from ..plugin_utils.linux.action import LinuxAction
from ..plugin_utils.runtime.proxies import Proxies
from ..plugin_utils.updates import packages
from ..plugin_utils.updates.settings import LinuxUpdateSettings

_METHODS = {"debian": APT, "rhel": DNF}


class ActionModule(LinuxAction):
    def act(self) -> dict[str, Any]:
        if self.arguments["family"] not in _METHODS:
            raise Refusal(UNKNOWN_MANAGER)
        refuse_if_any(problem for name in variable_names(Proxies) for problem in self.site.unreadable.get(name, ()))
        if self.arguments["state"] == "searched":
            rejected = self.settings(LinuxUpdateSettings).kube_linux_update_reject_list
            found = self._step("search", rejected, is_first=True, is_private=self.check_mode)
            return {"offer": found, "rejected": rejected}
        offer = load(Offer, self.arguments["offer"])
        return {} if self.check_mode else getattr(self, f"_{self.arguments['state']}")(offer)

    def _downloaded(self, offer: Offer) -> dict[str, Any]:
        return {"changed": self._step("download", offer.spared)}

    def _prepared(self, planned: Offer) -> dict[str, Any]:
        mending = self._step("mend", planned.spared)
        self.report["changed"] = mending is not None
        offer = self._search(planned.spared)
        if later := packages.unplanned(planned, offer):
            self.say(
                f"  {self.host_name}  new since the plan, and left for the next run: {', '.join(packages.named(later))}"
            )
            offer = self._search([*offer.spared, *later])
        environment = self._step("prepare", offer.spared) if offer.updates else {}
        return {"offer": dump(offer), "environment": environment, "mending": self.without_secrets(mending or "")}

    def _checked(self, before: Offer) -> dict[str, Any]:
        refuse_if_any(packages.failures(before, self._search(before.spared), self.arguments["installation"] or {}))
        self.say(*[f"  {self.host_name}  installed {', '.join(packages.named(before.updates))}"] * bool(before.updates))
        return {}

    def _search(self, spared: list[str]) -> Offer:
        return load(Offer, self._step("search", spared, is_first=False))

    def _step(self, name: str, spared: list[str], **arguments: bool) -> Any:
        """None of these is planned from a reading of Kubernetes' files."""
        method = _METHODS[self.arguments["family"]]
        plan = Batch([steps.step(f"updates.{name}", method=method, spared=spared, **arguments)])
        answer = remote.call(self._execute, self.site, Query(), plan, locks=not self.check_mode)
        answer.refuse_if_failed(plan)
        return answer.results[0]
