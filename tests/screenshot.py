"""Writes docs/status.png and docs/record.png, of a generated fleet. Run it with `make screenshot`."""

from __future__ import annotations

import tempfile
from pathlib import Path

from plugins.plugin_utils.record.page import render_page
from plugins.plugin_utils.status.report_files import write_report
from tests.bench.generated_fleet import GeneratedFleet
from tests.bench.generated_run import record_of, upgrade
from tests.browser import browser
from tools.environment import REPOSITORY


def main() -> None:
    fleet = GeneratedFleet(48, 400)
    fleet.age()
    with tempfile.TemporaryDirectory() as folder, browser() as tab:
        page = Path(write_report(fleet.report(), Path(folder))[0])
        tab.open(page)
        tab.open(
            page, height=tab.evaluate("Math.round(document.querySelectorAll('tbody')[4].getBoundingClientRect().top)")
        )
        (REPOSITORY / "docs/status.png").write_bytes(tab.screenshot())

        page.write_text(render_page(record_of(list(upgrade(10)))))
        tab.open(page, width=1120)
        tab.open(page, width=1120, height=tab.evaluate("document.querySelector('#plan').offsetTop - 6"))
        (REPOSITORY / "docs/record.png").write_bytes(tab.screenshot())


if __name__ == "__main__":
    main()
