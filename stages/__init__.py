"""One thin command for each DVC stage: read, call the package, write."""

import sys
from pathlib import Path

# Stages run the project's own copy of the package, which is the code that DVC, the fits and the lock hash.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
