"""Where the ledger and caches live."""

import os
from pathlib import Path


def home() -> Path:
    """`OUTSAMPLE_HOME`, or `.outsample` in the working folder. The caller creates what it needs."""
    return Path(os.environ.get("OUTSAMPLE_HOME") or ".outsample").absolute()
