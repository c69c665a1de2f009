"""Runs of ansible-playbook that need no lab."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab.api import Play
from tests.lab.layout import REPOSITORY


def run_locally(*arguments, **environment):
    """A test that wants the run's record gives a kube_report_dir of its own."""
    with tempfile.TemporaryDirectory() as reports:
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), f"--extra-vars=kube_report_dir={reports}", *arguments],
            cwd=REPOSITORY,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1", **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
    return Play(done.returncode, done.stdout)
