import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import state, window
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.finished import progress_of
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import Ledger
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import Span, Window


@pytest.mark.parametrize(
    ("kind", "size", "seconds"),
    [("linux", 5, 60), ("linux", 11, 180), ("windows", 10, 900), ("windows", 20, 1800), ("control-plane", 1, 900)],
)
def test_a_wave_is_judged_by_its_own_kind_and_by_how_often_it_fills_the_forks(kind, size, seconds):
    spans = [Span("linux", 1, 60), Span("linux", 2, 40), Span("windows", 1, 900), Span("windows", 10, 700)]
    assert window.expected_seconds(Window(0, forks=5, spans=spans), kind, size) == seconds


def test_a_wait_for_a_protected_pod_ends_well_with_the_window(api, start):
    api.add_pod("batch", "win-1", annotations={"karpenter.sh/do-not-disrupt": "true"})
    run = start(nodes=["win-1"])
    run.rollout.window = Window(100)
    run.steps("claim")
    assert (100 <= api.clock < 110, api.cordoned(), window.left_over(run.rollout)["nodes"]) == (True, [], ["win-1"])


def test_an_answer_that_comes_after_the_window_starts_no_wave(api, start):
    run = start(upgrade_node_confirm=True)
    run.rollout.window = Window(100)
    run.steps("claim")
    assert run.rollout.errand == state.CONFIRM
    api.clock = 200
    run.steps("hooks", "claim")
    assert (api.claims(), window.left_over(run.rollout)["nodes"]) == ({}, ["win-1", "win-2", "win-3"])


@pytest.mark.parametrize(("ends", "errand"), [(500, ""), (700, state.AFTER_CANARY)])
def test_nobody_waits_after_a_canary_for_a_wave_that_would_not_fit(start, ends, errand):
    run = start(kube_canary_pause=600)
    run.rollout.window = Window(ends)
    run.roll_a_wave()
    assert (run.rollout.errand, run.rollout.window.is_closed) == (errand, not errand)


def test_a_command_that_a_window_has_stopped_goes_on_a_quarter_later(api, start):
    run = start()
    run.rollout.command, run.rollout.window = "reboot", Window(1)
    run.roll_a_wave()
    run.steps("claim")
    records = Ledger.read(Client(api, 0)).progress
    assert list(progress_of(records, "reboot", api.clock + 92 * 86400).changed) == ["win-1"]
