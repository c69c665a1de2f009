"""Lists the names and defaults of kubespray's variables, from a clone of https://github.com/kubernetes-sigs/kubespray.

python -m tools.kubespray_variables CLONE
"""

from __future__ import annotations

import io
import json
import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from typing import Any

import yaml

from plugins.plugin_utils.kubespray.catalogue import FILE, spelling

RELEASE = "v2.31.0"
# An inventory is a copy of the sample of its day, and keeps that one's values, and variables that have gone since.
EARLIER = ("v2.24.0", "v2.25.0", "v2.26.0", "v2.27.0", "v2.28.0", "v2.29.0", "v2.30.0")
_DEFAULTS = ("roles/*/defaults/*.y*ml", "roles/kubespray_defaults/vars/*.yml")
_SAMPLE = ("inventory/sample/group_vars/*.yml",)
# A single word would too often be somebody else's variable.
_NAME = r"(?!ansible_|inventory_)(?:[a-z][a-z0-9]*(?:_[A-Za-z0-9]+)+|ip6)"
_OFFERED = re.compile(rf"^# ?({_NAME}):(?: |$)", re.MULTILINE)
_OPTIONAL = re.compile(rf"(?<![\w.])({_NAME}) *(?:is (?:not )?defined|\| *(?:default|d)\((?:(true|false|\d+)\))?)")
_INTERNAL = re.compile(rf"(?:register: |loop_var: |\bset |\bfor )({_NAME})|^ +({_NAME}):", re.MULTILINE)
_REFERENCE = re.compile(r"\{\{ *(\w+) *\}\}")


def files_at(clone: str, release: str) -> dict[str, str]:
    command = ["git", "-C", clone, "archive", release, "roles", "inventory/sample"]
    with tarfile.open(fileobj=io.BytesIO(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)) as tar:
        opened = ((member.name, tar.extractfile(member)) for member in tar if member.isfile())
        return {path: file.read().decode(errors="replace") for path, file in opened if file}


def _texts(files: Mapping[str, str], *patterns: str) -> list[str]:
    return [text for path, text in files.items() if any(fnmatch(path, pattern) for pattern in patterns)]


def _values(texts: list[str]) -> list[tuple[str, Any]]:
    found = (item for text in texts for item in (yaml.safe_load(text) or {}).items())
    return [(name, value) for name, value in found if not name.startswith(("ansible_", "_"))]


def _resolved(value: Any, values: Mapping[str, Any]) -> Any:
    """Follows plain references, so that a default is also known where it is written out."""
    if not isinstance(value, str):
        return value
    if whole := _REFERENCE.fullmatch(value):
        return _resolved(values[whole[1]], values) if whole[1] in values else value
    return _REFERENCE.sub(lambda found: str(_resolved(found[0], values)), value)


def _optional(files: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Those that roles read only if they are defined, and do not set themselves."""
    tasks = "\n".join(_texts(files, "roles/*/tasks/*", "roles/*/handlers/*"))
    templates = "\n".join(_texts(files, "roles/*.j2", *_DEFAULTS))
    internal = {first or second for first, second in _INTERNAL.findall(tasks)}
    internal |= {first for first, _second in _INTERNAL.findall(templates)}
    return ((name, default) for name, default in _OPTIONAL.findall(tasks + templates) if name not in internal)


def catalogue(files: Mapping[str, str], earlier: list[dict[str, str]]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    values = [item for each in earlier for item in _values(_texts(each, *_SAMPLE))]
    values += _values(_texts(files, *_SAMPLE)) + _values(_texts(files, *_DEFAULTS))
    by_name = dict(values)
    gone = dict(item for each in earlier for item in _values(_texts(each, *_DEFAULTS)) if item[0] not in by_name)
    values += [item for item in gone.items() if re.fullmatch(_NAME, item[0])]
    for name, value in values:
        found[name] |= {spelling(value), spelling(_resolved(value, by_name))}
    offered = [*_texts(files, *_SAMPLE, *_DEFAULTS), *(text for each in earlier for text in _texts(each, *_SAMPLE))]
    for name in _OFFERED.findall("\n".join(offered)):
        found.setdefault(name, set())
    for name, default in _optional(files):
        found[name] |= {default} if name not in by_name else set()
    return {name: sorted(found[name] - {""}) for name in sorted(found)}


def main(clone: str) -> None:
    found = catalogue(files_at(clone, RELEASE), [files_at(clone, release) for release in EARLIER])
    source = f"kubespray {RELEASE}, by the Kubernetes authors, Apache-2.0. Listed by tools/kubespray_variables.py."
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(known)}" for name, known in found.items())
    FILE.write_text(f'{{"source": {json.dumps(source)},\n"defaults": {{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    main(*sys.argv[1:])
