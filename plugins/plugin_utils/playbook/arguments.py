"""An action plugin takes the options that its module documents, so that the two cannot differ."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.plugins.loader import fragment_loader
from ansible.utils.plugin_docs import get_docstring

_MODULES = Path(__file__).resolve().parents[2] / "modules"
_FOR_READERS = ("description", "version_added")


def argument_spec(module: str) -> dict[str, dict[str, Any]]:
    documentation = get_docstring(str(_MODULES / f"{module}.py"), fragment_loader, plugin_type="module")[0]
    # Documentation may explain each choice, in a mapping.
    return {
        name: {
            key: list(value) if key == "choices" else value for key, value in option.items() if key not in _FOR_READERS
        }
        for name, option in documentation.get("options", {}).items()
    }
