"""Job slices write the same objects at once. Here a rival gets in between one slice's reading and its writing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import apply
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission import installation, policy
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import cluster_objects
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons.admission import FOLDERS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.settings import AddonSettings

from tests.api_server import api_server
from tests.integration.api.clients import client_of
from tests.unit.plugin_utils.windows.world import cluster

REQUEST = installation.Request("enforce", FOLDERS)


@pytest.fixture(scope="module")
def api():
    with api_server() as server:
        yield server


@pytest.fixture(autouse=True)
def no_policy(api, monkeypatch):
    monkeypatch.setattr(installation, "_LOADING_SECONDS", 0)
    yield
    installation.converge(client(api), replace(REQUEST, mode="none"))


def client(api, rival=None, before_write=1):
    writes = []

    def before(request):
        if request.method != "GET":
            writes.append(request)
            if rival and len(writes) == before_write:
                rival()

    return client_of(api, before)


def join(kubectl, name):
    return installation.converge(kubectl, replace(REQUEST, windows_nodes=[name], exempt_namespaces=[f"for-{name}"]))


@pytest.mark.parametrize("before_write", [1, 2, 5, 6])
@pytest.mark.parametrize("earlier", [[], ["old"]], ids=["first installation", "update"])
def test_slice_that_loses_a_race_keeps_what_the_winner_wrote(api, earlier, before_write):
    for name in earlier:
        join(client(api), name)
    outcome = join(client(api, lambda: join(client(api), "quick"), before_write), "slow")
    names = {*earlier, "quick", "slow"}
    for name in policy.NAMES:
        assert policy.nodes_in(api.get(f"{policy.POLICIES}/{name}")) == names
        assert policy.exempt_in(api.get(f"{policy.BINDINGS}/{name}")) == {"kube-system", *(f"for-{n}" for n in names)}
    assert "ValidatingAdmissionPolicyBinding mixedfleet-windows-nodes" in outcome.objects
    assert [join(client(api), name).objects for name in ("quick", "slow")] == [[], []]


def test_names_of_nodes_that_are_gone_make_way_before_the_policy_is_full(api):
    def names(prefix):
        return {f"{prefix}-{number:05}.windows.corp.example" for number in range(1000)}

    for prefix in ("gone", "here"):
        installation.converge(client(api), replace(REQUEST, windows_nodes=names(prefix)))
    assert policy.nodes_in(api.get(policy.POLICY_PATH)) == names("here")


def test_three_slices_apply_the_add_ons_at_once_and_each_finds_its_own_afterwards(api):
    def lacking(build):
        return apply.differences(
            client(api), list(map(apply.stamped, cluster_objects.definitions(cluster(), AddonSettings(), [build])))
        )

    builds = [20348, 26100, 29000]
    with ThreadPoolExecutor(3) as pool:
        # All have read before any writes.
        changes = list(pool.map(lacking, builds))
        assert all(pool.map(lambda own: apply.apply(client(api), own), changes))
        assert list(pool.map(lacking, builds)) == [[], [], []]
