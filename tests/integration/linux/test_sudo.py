"""Becoming root with a password, with this clone's settings. Each sudo is a stand-in that runs the command as it is."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[3]
# The prompt, and the answers to a wrong password and to none. sudo-rs has them in src/pam and src/sudo/pam.rs.
WORDINGS = {
    "sudo": ("{}", "Sorry, try again.", "sudo: a password is required"),
    "sudo-rs": (
        "[sudo: {}] Password: ",
        "sudo: Authentication failed, try again.",
        "sudo: interactive authentication is required",
    ),
}
SUDO = """#!{python}
import getopt, os, sys
prompt, wrong, missing = {wording!r}
options, command = getopt.getopt(sys.argv[1:], "HSnp:u:")
options = dict(options)
if "-n" in options:
    sys.exit(missing)
while True:
    print(prompt.format(options["-p"]), end="", file=sys.stderr, flush=True)
    password = b"".join(iter(lambda: os.read(0, 1) or sys.exit(1), b"\\n"))
    if password == b"sesame":
        os.execv(command[0], command)
    print(file=sys.stderr)
    print(wrong, file=sys.stderr, flush=True)
"""


@pytest.mark.parametrize("kind", WORDINGS)
def test_a_password_is_given_when_either_sudo_asks_for_it(tmp_path, kind):
    program = tmp_path / "sudo"
    program.write_text(SUDO.format(python=sys.executable, wording=WORDINGS[kind]))
    program.chmod(0o755)
    variables = {
        "ansible_become_exe": str(program),
        "ansible_become_password": "sesame",
        "ansible_become_user": "other",
    }

    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("ansible"), "all", "--inventory=node,", "--connection=local", "--become"),
            *("--module-name=raw", "--args=echo became", f"--extra-vars={json.dumps(variables)}"),
        ],
        cwd=REPOSITORY,
        env={**os.environ, "ANSIBLE_NOCOLOR": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, "became" in done.stdout) == (0, True), done.stdout + done.stderr
