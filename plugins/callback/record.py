# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: record
type: aggregate
short_description: Write the record of a run for its change ticket
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Writes C(runs/TIME.json) and C(runs/TIME.html) in C(kube_report_dir) for a run that changes a fleet, or fails to.
  - It is active by itself if the first playbook of the command is one of this collection's, or imports one.
    For any other command, set C(callbacks_enabled = mixedfleet.kubeadm.record), as the clone's C(ansible.cfg) does.
"""

import atexit
import tempfile
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.callback import CallbackBase

from ..plugin_utils.playbook import log
from ..plugin_utils.playbook.ownership import is_ours, is_rescued, is_rescued_by_us
from ..plugin_utils.playbook.results import debug_message, explanation
from ..plugin_utils.record.events import Changed, Failed, Said
from ..plugin_utils.record.history import History
from ..plugin_utils.record.journal import Journal
from ..plugin_utils.record.known_secrets import KnownSecrets
from ..plugin_utils.record.recorder import Recorder
from ..plugin_utils.record.run_details import describe_run
from ..plugin_utils.reports.folder import shortened

_AGAIN = "run the same command again. It goes on from where this run stopped."
_OUR_REMEDY = f"Mend what the message names, and {_AGAIN}"
_USERS_REMEDY = f"This task is one of your own. Mend it or the host, and {_AGAIN}"
_UNREACHABLE_REMEDY = f"Check that the host is on, and its address and credentials in the inventory. Then {_AGAIN}"


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "mixedfleet.kubeadm.record"
    CALLBACK_NEEDS_ENABLED = True

    _recorder: Recorder
    _play: Any
    _last_task = ""

    def v2_playbook_on_start(self, playbook: Any) -> None:
        if Recorder.current:
            # It is both configured and found beside a playbook.
            self.disabled = True
            return
        self._playbook, self._secrets = str(playbook._file_name), KnownSecrets()
        journal = Journal(Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP), "journal"))
        Recorder.current = self._recorder = Recorder(journal, self._begin)
        atexit.register(self._close_without_recap)

    def set_play_context(self, play_context: Any) -> None:
        if not self.disabled:
            self._secrets.scrubber.learn(filter(None, [play_context.password, play_context.become_pass]))

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._last_task = _title(task)
        self._recorder.note()

    def v2_runner_on_ok(self, result: Any) -> None:
        self._note_change(result)
        if result._task.action == "ansible.builtin.debug" and is_ours(result._task):
            self._recorder.note([Said(text) for text in [debug_message(result._result)] if text])

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._note_change(result)
        if ignore_errors:
            return
        task, rescued = result._task, is_rescued(result._task)
        # Also for one that is rescued, since a later message may quote it.
        self._learn_secrets(result)
        # Of a user's task, our rescue passes on only part of the cause.
        if not rescued or (is_rescued_by_us(task) and not is_ours(task)):
            remedy = _OUR_REMEDY if is_ours(task) else _USERS_REMEDY
            self._note_failure(result, None if task.run_once else result._host.name, remedy, rescued=rescued)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        if not result._task.ignore_unreachable:
            self._learn_secrets(result)
            self._note_failure(result, str(result._task.delegate_to or result._host.name), _UNREACHABLE_REMEDY)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        atexit.unregister(self._close_without_recap)
        self._close(failed=any(stats.failures.values()) or any(stats.dark.values()))

    def _begin(self, started: float) -> History:
        manager, scrub = self._play.get_variable_manager(), self._secrets.scrubber.text
        self._secrets.learn_of_groups(manager)
        return History(describe_run(self._playbook, manager.extra_vars, scrub), started, scrub)

    def _note_change(self, result: Any) -> None:
        task = result._task
        if result.is_changed() and not task.check_mode and (is_ours(task) or is_ours(self._play)):
            name = "" if task.action.endswith(".kube_rollout") else _title(result._task)
            self._recorder.note([Changed(None if task.run_once else result._host.name, name)])

    def _learn_secrets(self, result: Any) -> None:
        self._recorder.note()
        if self._recorder.is_open and self._recorder.takes_failures:
            self._secrets.learn_of_failure(result._host, result._task)

    def _note_failure(self, result: Any, host: str | None, remedy: str, *, rescued: bool = False) -> None:
        items = [item for item in result._result.get("results", ()) if _has_failed(item)] if result._task.loop else []
        message = "\n".join(dict.fromkeys(map(explanation, items or [result._result])))
        self._recorder.note([Failed(host, _title(result._task), message, remedy, is_rescued=rescued)])

    def _close_without_recap(self) -> None:
        cause = "Ansible was interrupted, or met an error in a playbook or a task file. Its output ends with the cause."
        self._recorder.note([Failed(None, self._last_task, cause, f"Mend any error, and {_AGAIN}")])
        self._close(failed=None)

    def _close(self, failed: bool | None) -> None:
        Recorder.current = None
        try:
            page = self._recorder.close(failed=failed)
        except OSError as error:
            self._display.warning(f"The record of this run cannot be written: {error}. Check kube_report_dir.")
            page = None
        lines = list(self._recorder.summary)
        if page:
            verdict = "Unfinished." if failed is None else "Failed." if failed else "Done."
            lines[-1:] = [f"{lines[-1] if lines else verdict} Record: {shortened(str(page))}"]
        log.say(*lines)


def _title(task: Any) -> str:
    return str(task.name or task.action)


def _has_failed(item: Any) -> bool:
    return bool(item.get("failed") or item.get("unreachable"))
