"""What Windows itself puts in a node's way. The tests share one run of each playbook; keep their order."""

import pytest

from tests.integration.joining import CONTROL_PLANE_ONLY, Site, failure, words
from tests.integration.windows_hosts import belongings
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = CONTROL_PLANE_ONLY
GOOD, TIGHT, CONSTRAINED = MACHINES = ["win-31", "win-32", "win-33"]
LAYERS = "/c/ProgramData/containerd/root/io.containerd.snapshotter.v1.windows/snapshots"
UPDATE_POLICY = r"SOFTWARE\Policies\Microsoft\Windows\WindowsUpdate\AU"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    with Site.of(lab, tmp_path_factory.mktemp("site"), *MACHINES) as site:
        lab.fault(TIGHT, "tight-disk")
        lab.fault(CONSTRAINED, "constrained-language")
        site.powershell(
            GOOD, f"New-Item -Force HKLM:\\{UPDATE_POLICY}; New-ItemProperty HKLM:\\{UPDATE_POLICY} Theirs -Value 1"
        )
        yield site


@pytest.fixture(scope="module")
def before(site):
    return belongings(site.lab, GOOD), site.dump(GOOD)


@pytest.fixture(scope="module")
def joined(site, before):
    return site.join(*MACHINES)


def test_constrained_powershell_is_refused_by_name(joined):
    assert f"{CONSTRAINED}: Its PowerShell runs in ConstrainedLanguage mode" in failure(joined, CONSTRAINED)


def test_disk_with_gigabytes_free_is_refused_below_the_kubelets_threshold(joined):
    assert "has 15.4 GiB free, and needs 29.2" in failure(joined, TIGHT)


def test_node_with_such_a_disk_has_disk_pressure(site, joined):
    def pressure():
        return next(c["status"] for c in site.node(GOOD)["status"]["conditions"] if c["type"] == "DiskPressure")

    assert (site.works(GOOD), pressure()) == (True, "False")
    site.lab.fault(GOOD, "tight-disk")
    eventually(lambda: pressure() == "True")
    site.lab.fault(GOOD, "clear")
    eventually(lambda: pressure() == "False")


def test_tuning_keeps_the_other_values_of_a_key_and_a_rerun_changes_nothing(site, joined):
    dump = site.dump(GOOD)
    assert dump["registry"][UPDATE_POLICY] == {"Theirs": ["DWord", 1], "AUOptions": ["DWord", 3]}
    assert dump["dynamic_ports"] == {"start": 34000, "count": 31536}
    assert "EnableCompartmentNamespace" in str(dump["registry"])
    assert site.join(GOOD).succeeded().changed == set()


def test_layers_that_no_image_owns_do_not_stop_a_removal_and_windows_gets_its_settings_back(site, before, joined):
    # In the order of their names, 9 would go before 10, which rests on it.
    for layer in ("9", "10", "rm-11"):
        site.lab.exec(GOOD, "install", "-D", "/etc/hostname", f"{LAYERS}/{layer}/Files/License.txt")
    site.powershell(GOOD, f"try {{ [IO.File]::Delete('C:{LAYERS[2:]}/9/Files/License.txt') }} catch {{ }}; exit 0")
    assert site.lab.exec(GOOD, "ls", f"{LAYERS}/9/Files").split() == ["License.txt"]

    site.lab.playbook("remove-node.yml", "-e", f"node={GOOD}", "-e", "skip_confirmation=yes").succeeded()

    after = site.dump(GOOD)
    assert belongings(site.lab, GOOD) == before[0]
    assert after["registry"][UPDATE_POLICY] == before[1]["registry"][UPDATE_POLICY]
    assert after["dynamic_ports"] == before[1]["dynamic_ports"]
    assert "EnableCompartmentNamespace" not in str(after["registry"])


def test_report_names_constrained_powershell_too(site, tmp_path):
    play = site.lab.playbook("status.yml", "--limit", f"cp-1,{CONSTRAINED}", "-e", f"kube_report_dir={tmp_path}")
    assert "ConstrainedLanguage mode" in words(play.output)
