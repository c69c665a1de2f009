"""What every step is given. A step returns False if it turned out to change nothing."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..shell import Shell
from ..state import State


@dataclass
class Host:
    shell: Shell
    state: State

    def claim(self, path: Path) -> bool:
        """Records a program as ours before it is written, unless somebody else's is there."""
        if str(path) not in self.state.placed and not path.exists():
            self.state.placed[str(path)] = None
            self.state.save()
        return str(path) in self.state.placed
