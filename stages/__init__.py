"""One thin command for each DVC stage: read, call the package, write."""

import sys
import zipfile
from pathlib import Path
from typing import Any

# Stages run the study's own copy of the package, which is the code that DVC, the fits and the lock hash.
ROOT = Path(__file__).resolve().parents[1]
if (ROOT / "controlarm.zip").exists():  # a checkout of controlarm itself has none
    unpacker: dict[str, Any] = {}
    try:
        exec(zipfile.Path(ROOT / "controlarm.zip", "src/controlarm/cli/archive.py").read_bytes(), unpacker)
        unpacker["synchronise"](ROOT)
    except (zipfile.BadZipFile, OSError) as error:
        sys.exit(f"Error: cannot unpack controlarm.zip ({error}); if it is damaged, restore it with git")
elif not (ROOT / "src/controlarm/__init__.py").exists() or (ROOT / "src/controlarm/.unpacked.json").exists():
    sys.exit("Error: controlarm.zip, which holds this study's code, is missing; restore it with git")
sys.path.insert(0, str(ROOT / "src"))
