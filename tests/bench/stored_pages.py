"""Run as a program, a `kubectl proxy` that answers with the files beside its kubeconfig."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from tests.proxy_stand_in import failure, serve


def page_file(folder: Path, address: str) -> Path:
    return folder / re.sub("[^A-Za-z0-9]", "_", address)


def answer(page: Path) -> tuple[int, bytes]:
    return (200, page.read_bytes()) if page.exists() else failure("NotFound", page.name)


if __name__ == "__main__":
    pages = Path(sys.argv[1].removeprefix("--kubeconfig=")).parent
    serve(sys.argv, lambda request: answer(page_file(pages, request.address)))
