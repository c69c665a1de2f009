import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.canaries import with_canaries
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import Target
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.waves import Wave
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.lists(st.lists(st.sampled_from("abcd"), max_size=3), min_size=1, max_size=4), max_size=4))
def test_each_novelty_first_reaches_a_node_that_goes_alone(shape):
    novelties = {f"{i}.{j}": found for i, wave in enumerate(shape) for j, found in enumerate(wave)}
    waves = [Wave("windows", tuple(f"{i}.{j}" for j in range(len(wave)))) for i, wave in enumerate(shape)]
    result = with_canaries(waves, [Target(node, node, novelties=found) for node, found in novelties.items()])
    assert sorted(node for wave in result for node in wave.nodes) == sorted(novelties)
    tried = set()
    for wave in result:
        assert any(set(wave.nodes) <= set(whole.nodes) for whole in waves)
        new = {novelty for node in wave.nodes for novelty in novelties[node]} - tried
        assert wave.canary == bool(new)
        assert len(wave.nodes) == 1 or not new
        tried |= new


def test_build_that_the_first_canary_did_not_have_gets_its_own(api, start):
    api.add_nodes("win-4", "win-5")
    run = start(nodes=sorted(api.nodes), kube_max_unavailable="4")
    for target, build in zip(run.rollout.pending, ("2019", "2019", "2022", "2022", "2022"), strict=True):
        target.novelties = [build]
    waves = []
    while run.rollout.pending:
        done = len(run.rollout.done)
        run.roll_a_wave()
        waves.append([target.node for target in run.rollout.done[done:]])
    assert waves == [["win-1"], ["win-3"], ["win-2", "win-4", "win-5"]]


@pytest.mark.parametrize(("follows_workers", "place"), [(True, -1), (False, 0)])
def test_control_plane_is_not_the_first_to_try_what_the_workers_can(api, start, follows_workers, place):
    api.nodes["win-2"]["metadata"].setdefault("labels", {})["node-role.kubernetes.io/control-plane"] = ""
    run = start()
    run.plan("Linux patching", {"follows_workers": follows_workers})
    assert run.waves[place] == ["win-2"]
    run.steps("claim")
    assert list(run.wave) == run.waves[0]
