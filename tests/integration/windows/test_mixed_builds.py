"""One operator's year with Server 2019, 2022 and 2025: join, upgrade, patch and remove. Keep the tests' order."""

import json
import tarfile
from types import SimpleNamespace

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.integration.joining import PLAYBOOK, Site
from tests.integration.upgrading import NEW, OLD, claims, cordoned, marked, versions
from tests.lab import site as company
from tests.lab.api import eventually
from tests.lab.windows.system.machine import RELEASES

pytestmark = pytest.mark.slow
LAB = ("--version", NEW[1:], "--linux", "1", "--windows", "0")
SERVER_2019, SERVER_2022, SERVER_2025 = HOSTS = ("win-61", "win-62", "win-63")
# The second host's Node is named after the computer, and not after the inventory.
NODES = dict(zip(HOSTS, (SERVER_2019, "win-app01", SERVER_2025), strict=True))
BUILDS = dict(zip(HOSTS, (17763, 20348, 26100), strict=True))
PASSWORD = "Gr\N{LATIN SMALL LETTER U WITH DIAERESIS}n & $ehr geheim"
GERMAN_HOST = {
    "computer_name": "WIN-APP01",
    "adapter_names": ["LAN-Verbindung", "Verwaltungsnetz (R\N{LATIN SMALL LETTER U WITH DIAERESIS}ckseite)"],
    "second_address": "192.168.50.11/24",
    "password": PASSWORD,
}
# In the lab, only the proxy resolves these names.
BEHIND_THE_PROXY = {
    "dl_k8s_io_url": "https://dl.k8s.io",
    "github_url": "https://github.com",
    "https_proxy": company.PROXY_URL,
}
COUNT_BOOTS = """
from tests.lab.windows.system import events
print(sum(event["Id"] == 6005 for event in events.read("System")))
"""
READ_LOGS = """
import pathlib
from tests.lab.windows.system import events
print(events.read("System"), events.read("Application"))
for file in pathlib.Path("/c/var/log").rglob("*"):
    if file.is_file():
        print(file, file.read_bytes())
"""
VOLUME, VOLUME_FILE = "/c/data/orders", "/c/data/orders/ledger.txt"
# On Windows, a CSI driver mounts a disk or a share as a link in the kubelet's folder.
MOUNTS = "/c/var/lib/kubelet/plugins/kubernetes.io/csi/smb.csi.k8s.io/orders"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with Site.of(lab, folder, *HOSTS) as site:
        for host in HOSTS:
            lab.remake(host, build=BUILDS[host], **(GERMAN_HOST if host == SERVER_2022 else {}))
        (folder / "key").write_text("open")
        (folder / "host_vars").mkdir()
        login = json.dumps({"ansible_password": PASSWORD})
        (folder / f"host_vars/{SERVER_2022}.yml").write_bytes(VaultLib().encrypt(login, VaultSecret(b"open")))
        site.document["all"]["children"]["kube_node"] = {
            "hosts": {"linux-1": {"ansible_host": lab.address("linux-1")}},
            "vars": site.document["all"]["children"]["kube_control_plane"]["vars"],
        }
        site.set(SERVER_2025, **BEHIND_THE_PROXY)
        yield site
    lab.kubectl("delete", "node", NODES[SERVER_2022], "--ignore-not-found")


def run(site, playbook, *arguments, **variables):
    key = site.lab.inventory.with_name("key")
    return site.lab.playbook(playbook, "--vault-password-file", key, "-e", json.dumps(variables), *arguments)


def boots(site):
    return {host: int(site.lab.exec(host, "python3", "-c", COUNT_BOOTS)) for host in HOSTS}


@pytest.fixture(scope="module")
def joined(site):
    before = boots(site)
    with site.watching_tokens() as tokens:
        play = run(site, PLAYBOOK, "-vvv", "--diff", kube_version=OLD).succeeded()
    return SimpleNamespace(play=play, tokens=tokens, restarts=[boots(site)[host] - before[host] for host in HOSTS])


def test_each_build_joins_after_one_restart_and_its_pods_reach_a_linux_service(site, joined):
    assert joined.restarts == [1, 1, 1]
    for host, name in NODES.items():
        node = site.node(name)
        assert node["metadata"]["labels"]["node.kubernetes.io/windows-build"] == f"10.0.{BUILDS[host]}"
        assert {"type": "InternalIP", "address": site.lab.address(host)} in node["status"]["addresses"]
    run(site, "verify.yml").succeeded()
    assert run(site, PLAYBOOK, kube_version=OLD).succeeded().changed == set()
    assert site.tokens() == []


def test_no_password_or_token_is_in_verbose_output_or_in_a_hosts_logs(site, joined):
    logs = "".join(site.lab.exec(host, "python3", "-c", READ_LOGS) for host in HOSTS)
    assert ("kubelet.log" in logs, "containerd.log" in logs, len(joined.tokens)) == (True, True, 1)
    assert "CONNECT dl.k8s.io:443" in site.lab.proxy_log()
    assert [secret for secret in ("geheim", "sesame", *joined.tokens) if secret in joined.play.output + logs] == []


@pytest.mark.usefixtures("joined")
def test_upgrade_is_previewed_and_then_leaves_the_operators_cordon(site):
    lab, job = site.lab, ("upgrade-cluster.yml", "--limit", "kube_windows")
    lab.kubectl("cordon", SERVER_2025)
    preview = run(site, *job, "--check", kube_version=NEW, kube_max_unavailable=2).succeeded()
    assert (preview.says("Wave 1 (windows, canary)"), set(versions(lab).values())) == (True, {OLD})

    run(site, *job, kube_version=NEW, kube_max_unavailable=2).succeeded()
    assert (set(versions(lab).values()), cordoned(lab)) == ({NEW}, [SERVER_2025])
    lab.kubectl("uncordon", SERVER_2025)


@pytest.mark.usefixtures("joined")
def test_update_that_breaks_one_build_stops_at_its_node_and_one_command_collects_the_logs(site, tmp_path):
    lab = site.lab
    for host in HOSTS:
        lab.fault(host, "update-breaks-pod-traffic" if host == SERVER_2025 else "updates")
    before = boots(site)
    play = run(site, "patch-windows.yml", kube_max_unavailable=3, kube_gate_timeout="40s")
    assert (bool(play.code), play.says("failed the probe")) == (True, True)
    assert all(play.says(RELEASES[build][0]) for build in BUILDS.values())
    assert (cordoned(lab), marked(lab), claims(lab)) == ([SERVER_2025], [SERVER_2025], {})
    # Nodes take their turns by name, so win-app01 would have been the last.
    assert [boots(site)[host] - before[host] for host in HOSTS] == [1, 0, 1]

    run(site, "collect-logs.yml", node=f"{SERVER_2022},{SERVER_2025}", kube_report_dir=str(tmp_path)).succeeded()
    with tarfile.open(next(tmp_path.iterdir())) as archive:
        files = {entry.name.partition("/")[2]: archive.extractfile(entry).read() for entry in archive}
    assert f"{SERVER_2022}/kubelet/kubelet.log" in files
    assert [name for name, content in files.items() if b"geheim" in content or b"sesame" in content] == []


@pytest.mark.usefixtures("joined")
def test_live_and_dead_node_leave_in_one_run_and_the_live_one_returns_with_its_data_and_a_new_subnet(site):
    lab = site.lab
    subnet = site.node(SERVER_2019)["spec"]["podCIDR"]
    lab.exec(SERVER_2019, "install", "-D", "/dev/stdin", VOLUME_FILE, stdin="42 orders")
    lab.exec(SERVER_2019, "mkdir", "--parents", MOUNTS)
    lab.exec(SERVER_2019, "ln", "--symbolic", VOLUME, f"{MOUNTS}/globalmount")
    lab.stop(SERVER_2025)
    eventually(lambda: "node.kubernetes.io/unreachable" in str(site.node(SERVER_2025)["spec"]), 120)
    site.set(SERVER_2025, reset_nodes=False)

    run(site, "remove-node.yml", node=f"{SERVER_2019},{SERVER_2025}", skip_confirmation=True).succeeded()
    assert (list(versions(lab)), claims(lab)) == ([NODES[SERVER_2022]], {})

    run(site, PLAYBOOK, "--limit", SERVER_2019).succeeded()
    assert site.node(SERVER_2019)["spec"]["podCIDR"] != subnet
    assert lab.exec(SERVER_2019, "cat", VOLUME_FILE) == "42 orders"
    run(site, "verify.yml", "--limit", SERVER_2019).succeeded()
