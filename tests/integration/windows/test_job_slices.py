"""Three job slices side by side, each through ansible-runner's transmit, worker and process stages."""

import base64

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission import policy

from tests import watcher
from tests.integration import upgrading
from tests.integration.joining import Site, is_ready
from tests.integration.upgrading import NEW, OLD
from tests.job_slices import imported, run_side_by_side, sliced
from tests.lab import kubectl
from tests.lab import site as company

pytestmark = pytest.mark.slow
LAB = ("--version", NEW.removeprefix("v"), "--linux", "1", "--windows", "0")
HOSTS = ("win-41", "win-42", "win-43")
# As in a container of its own, a slice cannot see whether another's process is alive.
APART = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
LOGIN = {"registry": company.REGISTRY, "username": company.REGISTRY_USER, "password": company.REGISTRY_PASSWORD}


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    with Site.of(lab, tmp_path_factory.mktemp("site"), *HOSTS) as found:
        found.set(HOSTS[0], https_proxy=company.PROXY_URL, containerd_registry_auth=[LOGIN])
        found.set(HOSTS[1], kube_proxy_windows_mode="service")
        yield found


@pytest.fixture(scope="module")
def launch(site, tmp_path_factory):
    def run(playbook, only=slice(None), **variables):
        return run_side_by_side(
            tmp_path_factory.mktemp(playbook),
            imported(playbook),
            sliced(site.document, 3)[only],
            {"kube_kubeconfig": str(site.lab.kubeconfig()), **variables},
            node=(site.lab.path / "run", *APART),
            programs=[kubectl.PROGRAM.parent],
        )

    return run


@pytest.fixture(scope="module")
def joined(site, launch):
    with site.watching_tokens() as tokens:
        jobs = launch("join_windows", kube_version=OLD)
    return [job.succeeded() for job in jobs], tokens


def revealed(site, jobs, tokens=()):
    key = yaml.safe_load(site.lab.kubeconfig().read_text())["users"][0]["user"]["client-key-data"]
    secrets = {
        "the Windows password": site.document["all"]["children"]["kube_windows"]["vars"]["ansible_password"],
        "the proxy's or the registry's password": "sesame",
        "the registry's login": base64.b64encode(f"{LOGIN['username']}:{LOGIN['password']}".encode()).decode(),
        "the administrator's key": key[100:200],
        "a service account's token": "eyJhbGciOi",
        **{f"token {number}": token for number, token in enumerate(tokens)},
    }
    assert all('"runner_on_ok"' in job.records for job in jobs)
    return [name for name, secret in secrets.items() if any(secret in job.records for job in jobs)]


def test_each_slice_joins_its_share_with_a_token_of_its_own(site, joined):
    jobs, tokens = joined
    assert sorted(sorted(job.play.changed.intersection(HOSTS)) for job in jobs) == [[host] for host in HOSTS]
    assert all(is_ready(site.node(host)) for host in HOSTS)
    assert len(set(tokens)) == 3
    assert site.tokens() == []


def test_admission_policy_knows_the_nodes_of_every_slice(site, joined):
    assert policy.nodes_in(site.lab.get("validatingadmissionpolicy", policy.NAME)) >= set(HOSTS)


def test_events_hold_no_secret(site, joined):
    assert revealed(site, *joined) == []


def test_slices_that_run_again_change_nothing(launch, joined):
    assert [job.succeeded().play.changed for job in launch("join_windows", kube_version=OLD)] == [set()] * 3


def test_slice_does_not_upgrade_workers_ahead_of_a_control_plane_that_it_cannot_see(site, launch, joined):
    (job,) = launch("upgrade_cluster", only=slice(2, 3), kube_version="1.35.0")
    assert (job.status, job.play.changed) == ("failed", set())
    assert job.play.says("is newer than the API server")


def test_sliced_upgrade_keeps_one_budget(site, launch, joined):
    lab = site.lab
    try:
        upgrading.run_web(lab)
        with watcher.Watcher(lab) as watching:
            jobs = launch("upgrade_cluster", kube_version=NEW, kube_max_unavailable=1)
    finally:
        upgrading.stop_web(lab)
    jobs = [job.succeeded() for job in jobs]
    assert [upgrading.versions(lab)[host] for host in HOSTS] == [NEW] * 3
    assert sorted(watcher.taken_out(watching.events)) == list(HOSTS)
    assert watcher.violations(watching.events, max_unavailable=1, min_available=2) == []
    # Otherwise the slices took turns by chance.
    assert any(job.play.says("whose upgrade holds") for job in jobs)
    assert (upgrading.cordoned(lab), upgrading.claims(lab), revealed(site, jobs)) == ([], {}, [])
