"""status.html in headless Chromium, for generated fleets. It needs no lab."""

import pytest

from plugins.module_utils.cluster.rollout.ledger import write_record
from plugins.module_utils.cluster.rollout.marks import FAILED
from plugins.plugin_utils.fleet.host import PlanStep
from plugins.plugin_utils.status.hosts import HostStatus
from plugins.plugin_utils.status.report_files import write_report
from tests.bench.generated_fleet import GeneratedFleet, report_of
from tests.browser import browser

HOSTILE = "</script></td>\"'><img src=x onerror=window.hit=1><script>window.hit=1</script>{{ 6 * 7 }}"
CONTRASTS = """
const light = (colour) => colour.match(/[0-9.]+/g).slice(0, 3).map((value) => value / 255)
  .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
  .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0.05);
const ground = (element) => {
  const colour = getComputedStyle(element).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : colour;
};
[...document.body.querySelectorAll("*")].filter((element) => element.checkVisibility() && element.innerText)
  .map((element) => light(getComputedStyle(element).color) / light(ground(element)))
  .map((ratio) => Math.max(ratio, 1 / ratio))
"""


@pytest.fixture(scope="module")
def tab():
    with browser() as opened:
        yield opened


@pytest.fixture
def show(tab, tmp_path):
    def open_page(report, **view):
        write_report(report, tmp_path)
        tab.open(tmp_path / "status.html", **view)
        assert [sent["request"]["url"] for sent in tab.seen("Network.requestWillBeSent")] == [
            (tmp_path / "status.html").as_uri()
        ]
        assert tab.seen("Log.entryAdded") + tab.seen("Runtime.exceptionThrown") == []

    return open_page


def aged(size):
    fleet = GeneratedFleet(size, size * 5)
    fleet.age()
    return fleet.report()


@pytest.fixture(scope="module")
def large():
    return aged(500)


def top(tab, selector):
    return tab.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().top + scrollY")


def test_page_opens_with_what_needs_attention_and_its_command(tab, show):
    show(aged(6))
    assert [heading.split()[0] for heading in tab.texts("h2")] == ["Needs", "Fleet", "Next", "Nodes"]
    assert tab.texts(".badge") == ["CRITICAL", "WARNING", "NOTICE"]
    assert tab.texts("#reboot code") == ["ansible-playbook -i inventory patch-windows.yml --limit win-2"]
    assert top(tab, "code") < 250
    assert tab.texts(".group h3") == ["Debian 12", "Debian 12", "Windows Server 2022", "Windows Server 2025"]
    assert [" ".join(wave.split()) for wave in tab.texts(".waves a")] == ["1 linux-2 canary", "2 win-3 canary"]
    tab.click("#reboot .copy")
    assert tab.evaluate("getSelection().toString().trim()") == tab.texts("#reboot code")[0]


def test_sound_fleet_says_so(tab, show):
    show(GeneratedFleet(6).report())
    assert tab.texts(".finding") == ["OK Nothing needs attention"]


def test_page_shows_the_hosts_when_the_cluster_is_away(tab, show):
    show(report_of(list(GeneratedFleet(6).hosts.values()), None, None, ("cp-1: connection refused",)))
    assert "cp-1: connection refused" in tab.texts("#cluster-unread")[0]
    assert len(tab.texts("tr.node")) == 6


def test_five_hundred_nodes_leave_the_summary_within_two_screens(tab, show, large):
    show(large, height=1000)
    assert len(tab.texts("tr.node")) == 500
    assert len(tab.texts(".finding")) == 7
    assert top(tab, "#nodes") < 2000
    assert tab.evaluate("document.querySelectorAll('#fleet .version .dot').length") == 500


def test_nodes_can_be_found_by_text_by_wave_and_from_a_finding(tab, show, large):
    show(large)
    tab.type("#filter", "notready WINDOWS")
    assert (tab.texts("tr.node th"), tab.texts("#shown")) == (["win-046", "win-136"], ["2 of 500"])
    tab.click(".waves a[data-wave='2']")
    assert sorted(tab.texts("tr.node th")) == large.next_upgrade.waves[1].nodes
    tab.click("#duplicate-endpoints .names a")
    (about,) = tab.texts("tr.about")
    assert "10.244.7.23" in about
    assert "kubelet is posting ready status" in about
    tab.click("#troubled")
    assert len(tab.texts("tr.node")) == sum(node.severity != "ok" for node in large.nodes)


@pytest.mark.parametrize("width", [390, 1000, 1260])
def test_text_from_the_cluster_stays_text_and_inside_the_window(tab, show, width):
    fleet = GeneratedFleet(6)
    hostile = HOSTILE + "\u202e\x1b" + "x" * 400
    fleet.set_condition("win-1", "Ready", "False", hostile)
    fleet.cordon("win-1", hostile)
    raw = fleet.nodes["win-1"]
    raw["status"]["nodeInfo"].update(osImage=hostile, kernelVersion=hostile, containerRuntimeVersion=hostile)
    raw["metadata"]["labels"]["topology.kubernetes.io/zone"] = hostile
    raw["metadata"]["annotations"][FAILED] = write_record({"job": hostile, "reason": hostile})
    fleet.change_reading("win-1", build=hostile, pending_reboot=[hostile], refusals=[hostile], encryption=hostile)
    fleet.change_look("win-1", steps=[PlanStep(hostile)])
    fleet.hosts[hostile] = HostStatus(hostile, "windows", unread=hostile)
    show(fleet.report(), width=width)
    assert tab.evaluate("[window.hit, document.images.length, document.scripts.length]") == [None, 0, 1]
    assert tab.texts("#not-ready .said") == [HOSTILE + r"\u202e\x1b" + "x" * 400]
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_both_schemes_are_legible(tab, show):
    grounds = []
    for scheme in ("light", "dark"):
        show(aged(6), scheme=scheme)
        assert min(tab.evaluate(CONTRASTS)) >= 4.5
        grounds.append(tab.evaluate("light(ground(document.body))"))
    assert grounds[0] > 0.8
    assert grounds[1] < 0.1
