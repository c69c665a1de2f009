from __future__ import annotations

import pytest

from tests.budgets import breaches
from tests.watcher import Event

NEEDED = {"guarded-linux": 1, "guarded-windows": 1}


def pod(revision, name, state="ready"):
    system = name.partition("-")[0]
    role, node = f"guarded-{system}", f"{system}-1"
    return Event(revision, "pods", name, False, role, 0, state == "ready", state == "deleted", node)


PODS = [pod(0, f"{system}-{letter}") for system in ("linux", "windows") for letter in "ab"]


@pytest.mark.parametrize(
    ("changes", "harmed", "broken"),
    [
        ([pod(1, "linux-a", "deleted"), pod(2, "windows-a", "deleted")], [], []),
        ([pod(1, "linux-a", "deleted"), pod(2, "linux-c"), pod(3, "linux-b", "deleted")], [], []),
        ([pod(1, "linux-a", "deleted"), pod(2, "linux-b", "deleted"), pod(3, "linux-c")], [], ["guarded-linux"]),
        ([pod(1, "windows-a", "failing"), pod(2, "windows-b", "failing")], [], ["guarded-windows"]),
        ([pod(1, "windows-a", "failing"), pod(2, "windows-b", "failing")], ["windows-1"], []),
        ([pod(1, "windows-a", "deleted"), pod(2, "windows-b", "deleted")], ["windows-1"], ["guarded-windows"]),
    ],
)
def test_a_budget_that_was_broken_for_one_revision_is_found_on_either_system(changes, harmed, broken):
    found = breaches([*PODS, *changes], NEEDED, harmed)
    assert found == [f"budget: only 0 pods of {app} were ready, of the 1 needed" for app in broken]
