"""CUDA C++ cells for IPython: `%load_ext cucell`, then `%cuda_help`."""

from .errors import CellError
from .magics import NVCCPlugin, load_ipython_extension, unload_ipython_extension
from .notebook import Profiler, set_defaults

__all__ = [
    "CellError",
    "NVCCPlugin",
    "Profiler",
    "load_ipython_extension",
    "set_defaults",
    "unload_ipython_extension",
]
