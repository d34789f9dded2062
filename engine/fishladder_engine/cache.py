"""Where compiled code is kept. Loads without numba."""

import os

import platformdirs

CACHE_VARIABLE = "FISHLADDER_CACHE_DIR"


def cache_root() -> str:
    return os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("fishladder")
