import copy
import json
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from plugins.module_utils.cluster.node_events import NodeVersions
from plugins.plugin_utils.record import record, recorder
from plugins.plugin_utils.record.events import Changed, Opened, Planned, Said
from plugins.plugin_utils.record.history import History
from plugins.plugin_utils.record.journal import Journal
from plugins.plugin_utils.record.recorder import Recorder
from tests.bench.generated_run import RUN, START


@pytest.fixture
def start(tmp_path):
    def opened(name="journal", clock=lambda: START):
        made = Recorder(Journal(tmp_path / name), lambda started: History(RUN, started, str), clock)
        made.note([Opened(str(tmp_path / "runs"))], shared=True)
        return made

    return opened


def changes(page):
    return json.loads(page.with_suffix(".json").read_text())["cluster_changes"]


def test_two_runs_of_the_same_second_keep_both(start):
    runs = {name: start(name) for name in ("one", "two")}
    for name, run in runs.items():
        run.note([Changed(None, name)])
    pages = [run.close(failed=False) for run in runs.values()]
    assert [(page.name, changes(page)) for page in pages] == [
        ("20270104T021000Z.html", ["one"]),
        ("20270104T021000Z-2.html", ["two"]),
    ]


def test_worker_writes_the_same_files_as_the_playbooks_process(start, tmp_path):
    run = start()
    copy.deepcopy(run).note([Changed(None, "in a worker")], shared=True)
    (page,) = tmp_path.glob("runs/*.html")
    assert changes(page) == ["in a worker"]
    run.note([Changed(None, "later")])
    assert (run.close(failed=False), changes(page)) == (page, ["in a worker", "later"])


def test_plan_is_written_ahead_and_taken_back_if_nothing_changes(start, tmp_path):
    run = start()
    run.note([Said("A note."), Planned(["Plan: Nothing to do."])])
    assert not (tmp_path / "runs").exists()
    run.note([Planned(["Plan: 1 host joins."], has_work=True)])
    assert len(list(tmp_path.glob("runs/*"))) == 2
    assert (run.close(failed=False), list(tmp_path.glob("runs/*"))) == (None, [])


def test_playbook_that_only_reads_adds_nothing(start):
    run = start()
    run.note([Opened(""), Changed(None, "Write the bundle")])
    assert run.close(failed=True) is None


def test_writing_takes_a_small_share_of_the_run_however_slow_it_is(start, monkeypatch):
    now, writes = [START], []

    def render(found):
        now[0] += 2
        writes.append(found)
        return ""

    monkeypatch.setattr(recorder, "render_page", render)
    run = start(clock=lambda: now[0])
    for number in range(1000):
        now[0] += 1
        run.note([Changed(f"host-{number}", "Download")])
    assert 10 < len(writes) < 20
    run.close(failed=False)
    assert len(writes[-1].nodes) == 1000


def test_every_key_is_in_the_reference():
    reference = (Path(__file__).parents[4] / "docs/reference/reports.md").read_text()
    words = set(re.findall(r"`(\w+)`", reference.partition("## The record of a run")[2].partition("\n## ")[0]))
    kinds = [NodeVersions, *filter(is_dataclass, vars(record).values())]
    assert {field.name for kind in kinds for field in fields(kind)} - words == set()
