"""Runs a script of the tests in a root of its own, with its own mounts, network and processes, that ends with it."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

import ansible

from tests.lab.layout import CACHE, REPOSITORY
from tests.lab.setup import debian, parts

DNF_PACKAGES = ("dnf", "dnf-plugins-core", "rpm", "createrepo-c", "gnupg", "iproute2", "python3")
ENTER = """
mount -t tmpfs tmpfs "$1" && cd "$1" && mkdir upper work root
mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
mkdir -p root/src root/python root/dev/shm && mount -t proc proc root/proc
mount -o bind,ro "$3" root/src && mount -o bind,ro "$4" root/python && shift 4
exec chroot root env -i HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 PYTHONPATH=/src:/python python3 -m "$@"
"""


def dnf_root():
    """Debian's build of dnf and rpm, since the lab has no host of the RHEL family."""
    with parts.locked():
        parts.ensure(
            "dnf", lambda folder: debian._bootstrap("bookworm", folder, DNF_PACKAGES, "--variant=apt"), DNF_PACKAGES
        )
    return CACHE / "dnf"


def report_of(folder, root, *module):
    """What the module prints, as JSON. It finds the tests' own Python packages in /python."""
    folders = (folder, root, REPOSITORY, Path(ansible.__file__).parents[1])
    command = ["unshare", "--mount", "--net", "--pid", "--fork", "sh", "-ec", ENTER, "sh", *folders, *module]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
