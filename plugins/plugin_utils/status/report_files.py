"""Puts the report's files into their folder."""

from __future__ import annotations

import json
from pathlib import Path

from ...module_utils.errors import Refusal
from ...module_utils.records import dump
from ..reports.folder import replace_file
from .page import render_page
from .report import Report


def write_report(report: Report, folder: Path) -> list[str]:
    texts = {"status.html": render_page(report), "status.json": json.dumps(dump(report)) + "\n"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            replace_file(folder / name, text)
    except OSError as error:
        raise Refusal(
            f"The report cannot be written to {folder}: {error.strerror}. Set kube_report_dir to a folder of yours."
        ) from None
    return [str(folder / name) for name in texts]
