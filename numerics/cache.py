"""Where work that is worth keeping between runs is kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """MARGIN_VERIFY_CACHE, or the user's cache folder. It may be missing or read-only."""
    return Path(os.environ.get("MARGIN_VERIFY_CACHE") or platformdirs.user_cache_dir("margin-verify"))
