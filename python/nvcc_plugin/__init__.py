"""cucell, under the name that older CUDA tutorials load."""

from cucell import (
    NVCCPlugin,
    Profiler,
    load_ipython_extension,
    set_defaults,
    unload_ipython_extension,
)

__all__ = [
    "NVCCPlugin",
    "Profiler",
    "load_ipython_extension",
    "set_defaults",
    "unload_ipython_extension",
]
