import base64
import json
import zlib

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import executor, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.envelope import seal, unseal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Facts, Query
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.survey import fingerprint, read_files
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import steps
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.linux_steps import send


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "STATE_FOLDER", tmp_path / "state")
    monkeypatch.setattr(paths, "STATE", tmp_path / "state/state.json")
    monkeypatch.setattr(executor, "survey", lambda shell, query: Facts("read again"))


def test_steps_stop_at_the_first_that_must_not_fail_and_the_clean_up_still_runs(tmp_path):
    def touch(name):
        return steps.write(tmp_path / name, "")

    missing = steps.require(tmp_path / "absent", "See https://user:sesame@mirror.example.")
    plan = Batch([steps.tolerated(missing), touch("a"), missing, touch("b")], [touch("failed")], [touch("always")])

    answer = send(None, plan)

    assert (answer.done, answer.error) == (2, "See https://********@mirror.example.")
    assert answer.error_of(0) == answer.error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "always", "failed"]


def test_the_clean_up_runs_after_an_error_that_nobody_foresaw(tmp_path):
    failed, always = (steps.write(tmp_path / name, "") for name in ("failed", "always"))
    with pytest.raises(TypeError):
        send(None, Batch([steps.step("files.write", no_such_argument=1)], [failed], [always]))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["always", "failed"]


@pytest.mark.parametrize("change", ["nothing", "text", "new file", "state"])
def test_steps_are_carried_out_only_on_the_files_that_they_were_planned_from(tmp_path, change):
    (tmp_path / "a.conf").write_text("first")
    query = Query(texts=[f"{tmp_path}/*.conf"], present=[f"{tmp_path}/*.bin"])
    read = fingerprint(read_files(query))
    if change == "state":
        State(switching=True).save()
    elif change != "nothing":
        (tmp_path / ("a.conf" if change == "text" else "b.bin")).write_text("second")

    answer = send(None, Batch([steps.write(tmp_path / "done", "")]), query, read)

    is_stale = change != "nothing"
    assert (answer.outdated, bool(answer.facts), (tmp_path / "done").exists()) == (is_stale, is_stale, not is_stale)


def test_a_placed_file_remembers_only_what_was_there_first(tmp_path):
    (tmp_path / "file").write_bytes(b"theirs \xff")
    placing = {"path": str(tmp_path / "file"), "mode": 0o600, "restarts_containerd": True, "pause_of": None}
    send(None, Batch([steps.step("files.place", text=text, **placing) for text in ("ours", "newer")]))
    state = State.read()
    assert ((tmp_path / "file").read_text(), state.containerd_restart_due) == ("newer", True)

    send(None, Batch([steps.write(path, original) for path, original in state.placed.items()]))

    assert (tmp_path / "file").read_bytes() == b"theirs \xff"


@settings(derandomize=True, max_examples=50)
@given(st.dictionaries(st.text(), st.text()), st.text(min_size=1))
def test_an_answer_comes_out_of_its_envelope_as_it_went_in(answer, key):
    assert unseal(seal(answer, key), key) == answer


def test_an_envelope_does_not_open_without_its_key():
    sealed = seal({"password": "sesame"}, "key")

    for attempt in (lambda: unseal(sealed, "other"), lambda: json.loads(zlib.decompress(base64.b64decode(sealed)))):
        with pytest.raises(zlib.error):
            attempt()
