"""Tells a job of AWX or ansible-runner from a run that a person started in a shell."""

from __future__ import annotations

import os


def is_runner_job() -> bool:
    """ansible-runner sets this for its callback, inside a container and outside. Nothing marks a job as a slice."""
    return "AWX_ISOLATED_DATA_DIR" in os.environ
