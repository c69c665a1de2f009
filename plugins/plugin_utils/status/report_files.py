"""Puts the report's files into their folder."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ...module_utils.errors import Refusal
from ...module_utils.records import dump
from .page import render_page
from .report import Report


def write_report(report: Report, folder: Path) -> list[str]:
    """A reader, or a run beside this one, never sees half a file."""
    texts = {"status.html": render_page(report), "status.json": json.dumps(dump(report)) + "\n"}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            partial = folder / f".{name}.{os.getpid()}"
            try:
                partial.write_text(text, "utf-8")
                partial.replace(folder / name)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(
            f"The report cannot be written to {folder}: {error.strerror}. Set kube_report_dir to a folder of yours."
        ) from None
    return [str(folder / name) for name in texts]
