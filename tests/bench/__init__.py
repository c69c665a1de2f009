import sys
from pathlib import Path

# Under pytest, its pythonpath does this.
sys.path.append(str(Path(__file__).parents[2] / "collections"))
