"""A run's page in headless Chromium, for made-up runs. It needs no lab."""

from dataclasses import replace

import pytest

from plugins.module_utils.cluster.node_events import BEGAN, BELOW, ENDED, EVICTED, NodeEvent, NodeVersions
from plugins.plugin_utils.record.events import Changed, Concluded, Confirmed, Failed, Planned, PlannedHost, Said, Warned
from plugins.plugin_utils.record.page import render_page
from plugins.plugin_utils.record.record import Run
from tests.bench.generated_run import START, record_of, upgrade
from tests.integration.controller import test_status_page
from tests.integration.controller.test_status_page import CONTRASTS, HOSTILE, top

tab = test_status_page.tab


@pytest.fixture
def show(tab, tmp_path):
    def open_page(record, **view):
        page = tmp_path / "run.html"
        page.write_text(render_page(record))
        tab.open(page, **view)
        assert [sent["request"]["url"] for sent in tab.seen("Network.requestWillBeSent")] == [page.as_uri()]
        assert tab.seen("Log.entryAdded") == []

    return open_page


def test_page_opens_with_the_verdict_and_shows_each_nodes_time(tab, show):
    record = record_of(list(upgrade(6)))
    show(record)
    assert tab.texts("h2")[0] == "Done: 6 upgraded"
    assert "kubelet 1.33.4 → 1.34.3 on 6 nodes" in tab.texts("#verdict li")
    assert tab.texts(".lane b") == [node.host for node in record.nodes]
    widths = tab.evaluate("[...document.querySelectorAll('.lane .out')].map((bar) => bar.getBBox().width)")
    scales = [width / node.out_of_service_seconds for width, node in zip(widths, record.nodes, strict=True)]
    assert scales == pytest.approx([scales[0]] * 6, rel=0.01)


def test_page_gives_each_workloads_time_below_its_replicas_with_the_worst_first(tab, show):
    times = {"shop/quick": (0.4, "back"), "shop/slow": (95, "back"), "shop/lost": (30, "not back")}
    events = [NodeEvent("win-1", EVICTED, START, pod=f"{name}-x", workload=name) for name in ("shop/job", *times)]
    events += [NodeEvent("win-1", BELOW, START, workload=n, seconds=s, status=end) for n, (s, end) in times.items()]
    show(record_of(events, failed=True))
    assert [row.split("\t")[:2] for row in tab.texts("#pods tbody tr")] == [
        ["shop/lost", "over 30 s"],
        ["shop/slow", "1 min 35 s"],
        ["shop/quick", "1 s"],
        ["shop/job", "-"],
    ]
    assert "1 min 35 s shop/slow" in [" ".join(text.split()) for text in tab.texts(".figures dd")]
    assert min(tab.evaluate(CONTRASTS)) >= 4.5


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_failure_in_a_large_fleet_is_legible_on_the_first_screen(tab, show, scheme):
    show(record_of(list(upgrade(300, broken="win-40")), failed=True), scheme=scheme)
    assert tab.texts("h2")[0] == "Failed on win-40"
    assert "Out of service at the end: win-40." in tab.texts("#verdict p")
    assert top(tab, ".remedy") < 600
    assert len(tab.texts(".lane b")) < 25
    assert tab.texts("#hosts tbody th")[0] == "win-40"
    assert min(tab.evaluate(CONTRASTS)) >= 4.5


@pytest.mark.parametrize("width", [390, 1000])
def test_users_text_stays_text_and_inside_the_window(tab, show, width):
    text = HOSTILE + "\u202e\x1b\udc80" + "x" * 400
    versions = NodeVersions(text, text, text, text)
    began = NodeEvent(text, BEGAN, START, versions, True, "drain", 1)
    events = [
        Planned([text], [PlannedHost(text, text, text, [text])], text),
        *(began, NodeEvent(text, EVICTED, START, pod=text, workload=text)),
        NodeEvent(text, BELOW, START, workload=text, seconds=4000, status="not back"),
        replace(began, kind=ENDED, versions=NodeVersions(text + "2")),
        *(Confirmed(text, "at the terminal"), Said(text, START), Changed(text, text), Changed(None, text)),
        *(Failed(text, text, text, "Mend it.", START), Warned(text), Concluded(text)),
    ]
    show(record_of(events, failed=True, run=Run(*[text] * 6, [text], text, {"node": text})), width=width)
    assert tab.evaluate("[window.hit, document.images.length, document.scripts.length]") == [None, 0, 0]
    assert tab.texts(".failure pre") == [HOSTILE + r"\u202e\x1b\udc80" + "x" * 400]
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
