"""Where the public drives are kept. They are not part of the project: see docs/results.md."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CUTTERHEAD_DATA", Path(__file__).parents[2] / "shared" / "data"))
