"""Has the real kubelet judge its settings, and stop before it touches the host."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ...module_utils.release.versions import Version
from ...module_utils.three_way import Path
from . import fields
from .checks import meant

# Once it has checked everything, and before anything else, a kubelet gives up over the first two. A host that has not
# joined has no CA yet.
FLAGS = ("--exit-on-lock-contention", "--lock-file=", "--client-ca-file=")
_STOPPED = "cannot exit on lock file contention"
# A failed trial gives what the kubelet said, this, and its help.
_BREAK = "\f"
_UNKNOWN_FIELD = r'unknown field \\?"({})\\?"'
# A bad feature gate in its file makes it panic.
_FAILURE = r'"command failed"(?: err=|,"err":)(?:"((?:[^"\\]|\\.)*)"|<\n((?s:.*?))\n ?>)|\b(?:Error|panic): (.*)'


def expectations(paths: Iterable[Path]) -> dict[str, str]:
    """A kubelet only logs a field that it lacks. That counts for `paths`: the cluster's may be for a newer one."""
    names = sorted({".".join(path[:length]) for path in paths for length in range(1, len(path) + 1)})
    ours = "|".join(map(re.escape, names))
    return {"must_say": _STOPPED, "must_not_say": _UNKNOWN_FIELD.format(rf'(?:{ours})(?:\[[^"\\]*)?')}


def explained(version: Version, must_not_say: str, error: str) -> str:
    said, is_of_the_kubelet, help_text = error.partition(_BREAK)
    if not is_of_the_kubelet:
        return error
    problems = [f"kubelet {version} {problem}".strip() for problem in _problems(said, must_not_say, help_text)]
    remedy = "Correct the kubelet_* variables, kubeadm_patches or kubeadm_extra_config, wherever that is set."
    return "\n".join([*problems, remedy])


def _problems(said: str, must_not_say: str, help_text: str) -> Iterator[str]:
    for name in dict.fromkeys(re.findall(must_not_say, said)):
        yield f"has no setting {name}. {meant(name, fields.NAMES)}"
    if _STOPPED in said:
        return
    failure = re.search(_FAILURE, said)
    cause = next(filter(None, failure.groups()), "").strip() if failure else "\n".join(said.strip().splitlines()[-5:])
    # After a failed validation it prints its whole configuration.
    cause = re.sub(r", path: &TypeMeta.*", "", cause.replace('\\"', '"'), flags=re.DOTALL)
    if flag := re.search(r"unknown flag: (--[\w-]+)", cause):
        known = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", help_text, re.MULTILINE)
        yield f"has no flag {flag[1]}. {meant(flag[1], known)}"
    elif gates := re.findall(r"unrecognized feature gate: (\w+)", cause):
        known = re.findall(r"(\w+)=true\|false", help_text)
        yield from (f"has no feature gate {gate}. {meant(gate, known)}" for gate in gates)
    else:
        cause = re.sub(r"^failed to load kubelet config file.*?(?=json: |time: |yaml: )", "", cause)
        yield f"would not start: {cause or 'it ends without a word'}"
