from __future__ import annotations

from functools import partial
from typing import Any

from ..module_utils.cluster.tokens import split_token
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.windows import diagnosis, jobs
from ..plugin_utils.windows.action import WindowsAction
from ..plugin_utils.windows.connection.remote import ContactLost
from ..plugin_utils.windows.plans.join import remove_tokens
from ..plugin_utils.windows.situation import Situation


class ActionModule(WindowsAction):
    def act(self) -> dict[str, Any]:
        if self.arguments["token"]:
            split_token(self.arguments["token"])
        before = self.situation()
        try:
            self.converge(self._plan)
        except ContactLost:
            # The CNI pod can create the virtual switch before kubeadm has returned.
            self.reconnect(Batch(remove_tokens()))
            self.converge(partial(self._plan, after_drop=True))
        return {"node_name": before.node_name, "confirmed": diagnosis.is_proven(before.facts, self.situation().facts)}

    def _plan(self, situation: Situation, *, after_drop: bool = False) -> Batch:
        wanted = jobs.wanted_for_join(situation)
        is_prepared = self.check_mode and (self.arguments["snapshot"] or {}).get("preparation_assumed")
        preparation = Batch() if is_prepared else jobs.preparation(situation, wanted)
        return preparation + jobs.joining(situation, wanted, self.arguments["token"], after_drop=after_drop)
