"""Finds the name that a mistyped variable or group was meant to be. Ansible itself ignores names that nothing reads."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..kubespray import catalogue

# Shorter names are a slip away from too many words.
_SHORTEST_WITH_SLIP = 8
_SHORTEST_WITH_TWO_SLIPS = 20
# csi_version is no slip of cni_version.
_LONGEST_ABBREVIATION = 3
_SYNONYMS = {"k8s": "kube", "kubernetes": "kube", "win": "windows", "registries": "registry", "patches": "patch"}
# Beside kubespray's variables, these look like slips of ours.
_NOT_OURS = frozenset({"kube_node", "runsc_version"})


class Speller:
    def __init__(self, known: Iterable[str]) -> None:
        self._known = {name: _words(name) for name in sorted(known)}
        # A large fleet repeats the same few hundred names.
        self._answers: dict[str, str | None] = {}

    def meant(self, name: str) -> str | None:
        if name not in self._answers:
            is_right = name in self._known or _is_of_others(name)
            words = _words(name)
            near = (known for known, known_words in self._known.items() if _is_near(words, known_words))
            self._answers[name] = None if is_right else next(near, None)
        return self._answers[name]


def _is_of_others(name: str) -> bool:
    return name in _NOT_OURS or name.startswith("ansible_") or name in catalogue.defaults()


def _words(name: str) -> list[str]:
    return [_SYNONYMS.get(word, word) for word in re.split(r"[-_.]", name.lower())]


def _is_near(words: list[str], known: list[str]) -> bool:
    if sorted(words) == sorted(known):
        return True
    if len(words) > 1 and (known == ["kube", *words] or words == ["kube", *known]):
        return True
    differing = [right for written, right in zip(words, known, strict=False) if written != right]
    if len(words) == len(known) and any(len(word) <= _LONGEST_ABBREVIATION for word in differing):
        return False
    written, right = "".join(words), "".join(known)
    slips = (len(right) >= _SHORTEST_WITH_SLIP) + (len(right) >= _SHORTEST_WITH_TWO_SLIPS)
    return _within(written, right, slips)


def _within(first: str, second: str, slips: int) -> bool:
    """A slip adds, drops or changes a letter, or swaps two."""
    if first == second:
        return True
    if not slips or abs(len(first) - len(second)) > slips:
        return False
    same = next((index for index, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return True
    first, second = first[same:], second[same:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within(*rest, slips - 1) for rest in rests)
