# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: log
type: stdout
short_description: Show a run as a short log
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Ansible's default callback, without the banners and the result lines of this collection's own plays and tasks.
    The plan, the progress, warnings, diffs, errors and the recap remain, and so do your own plays and tasks.
  - With C(-v) it shows every task, as the default callback does. It takes that callback's settings.
  - The clone's C(ansible.cfg) turns it on. Elsewhere, set C(stdout_callback = mixedfleet.kubeadm.log).
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from collections.abc import Callable
from typing import Any

from ansible import constants
from ansible.plugins.callback import default

from ..plugin_utils.playbook.log import printable
from ..plugin_utils.playbook.ownership import is_ours, is_rescued_by_us, user_sets
from ..plugin_utils.playbook.results import debug_message, explanation


def _for_our_tasks(handler: Callable[..., None]) -> Callable[..., None]:
    """Leaves the results of every other task to the default callback's method of the same name."""

    def dispatch(self: CallbackModule, result: Any, *arguments: Any, **options: Any) -> None:
        if self.is_brief_about(result._task):
            self._handle_warnings(result._result)
            handler(self, result, *arguments, **options)
        else:
            getattr(default.CallbackModule, handler.__name__)(self, result, *arguments, **options)

    return dispatch


class CallbackModule(default.CallbackModule):
    CALLBACK_NAME = "mixedfleet.kubeadm.log"

    def __init__(self) -> None:
        super().__init__()
        # Only a loop's end says whether its failures count.
        self._failed_items: dict[tuple[str, str], list[Any]] = {}
        self._first_host_with: dict[tuple[str, str], str] = {}

    def is_brief_about(self, entry: Any) -> bool:
        return not self._display.verbosity and is_ours(entry)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play
        if not self.is_brief_about(play):
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if not self.is_brief_about(self._play):
            super().v2_playbook_on_no_hosts_matched()

    def v2_playbook_on_no_hosts_remaining(self) -> None:
        if not self.is_brief_about(self._play):
            super().v2_playbook_on_no_hosts_remaining()

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if not self.is_brief_about(included_file._task):
            super().v2_playbook_on_include(included_file)

    def _print_task_banner(self, task: Any) -> None:
        if not self.is_brief_about(task):
            super()._print_task_banner(task)

    @_for_our_tasks
    def v2_runner_on_ok(self, result: Any) -> None:
        self._failures_in(result)
        if "results" not in result._result:
            self._show_debug_message(result)

    @_for_our_tasks
    def v2_runner_item_on_ok(self, result: Any) -> None:
        self._show_debug_message(result)

    @_for_our_tasks
    def v2_runner_on_skipped(self, result: Any) -> None:
        """Only its warnings are shown."""

    @_for_our_tasks
    def v2_runner_item_on_skipped(self, result: Any) -> None:
        """Only its warnings are shown."""

    @_for_our_tasks
    def v2_runner_retry(self, result: Any) -> None:
        self._display.display(f"{_title(result)}: not yet, at try {result._result['attempts']}.")

    @_for_our_tasks
    def v2_on_file_diff(self, result: Any) -> None:
        parts = result._result.get("results", []) if result._task.loop else [result._result]
        diff = "".join(self._get_diff(part["diff"]) for part in parts if part.get("diff") and part.get("changed"))
        if diff:
            self._display.display(f"{_title(result)}:\n{diff.rstrip()}")

    @_for_our_tasks
    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._failed_items.setdefault((result._host.name, result._task._uuid), []).append(result)

    @_for_our_tasks
    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        task = result._task
        is_expected = not user_sets(task, "ignore_errors") if ignore_errors else is_rescued_by_us(task)
        for failure in self._failures_in(result):
            if not is_expected:
                self._show_error(failure, explanation(failure._result), constants.COLOR_ERROR)

    @_for_our_tasks
    def v2_runner_on_unreachable(self, result: Any) -> None:
        is_expected = result._task.ignore_unreachable and not user_sets(result._task, "ignore_unreachable")
        for failure in self._failures_in(result):
            host = _host(failure)
            if is_expected:
                self._display.display(f"{host} did not answer. The run goes on.")
            else:
                message = f"{host}: it is unreachable. {explanation(failure._result)}"
                self._show_error(failure, message, constants.COLOR_UNREACHABLE)

    def _failures_in(self, result: Any) -> list[Any]:
        return self._failed_items.pop((result._host.name, result._task._uuid), [result])

    def _show_debug_message(self, result: Any) -> None:
        if result._task.action == "ansible.builtin.debug" and (message := debug_message(result._result)):
            self._display.display(printable(message))

    def _show_error(self, result: Any, message: str, color: str) -> None:
        host, key = result._host.name, (result._task._uuid, message)
        first = self._first_host_with.setdefault(key, host)
        if first != host:
            text = f"[ERROR]: {host}: it failed for the same reason as {first}."
        elif message.startswith(f"{_host(result)}:"):
            text = f"\n[ERROR]: {message}"
        else:
            text = f"\n[ERROR]: {_title(result)}:\n{message}"
        self._display.display(printable(text), color=color, stderr=self.get_option("display_failed_stderr"))


def _host(result: Any) -> str:
    return str(result._task.delegate_to or result._host.name)


def _title(result: Any) -> str:
    """A task that runs once is about the fleet, and not about the host that happened to come first."""
    task = result._task
    hosts = dict.fromkeys(filter(None, [None if task.run_once else result._host.name, task.delegate_to]))
    return f"{task.name or task.action}" + (f" ({' -> '.join(hosts)})" if hosts else "")
