"""A stage that records a failure must exit 0, or DVC keeps no row; DVC would then count it as done.

So the stage's command holds a number from a file, and the stage raises that number.
"""

import re
from pathlib import Path

from controlarm.provenance.atomic import write_text


def demand_retry(path: Path, attempt: int) -> None:
    write_text(path, re.sub(r"(?m)^attempt:.*$", f"attempt: {attempt + 1}", path.read_text("utf-8")))
