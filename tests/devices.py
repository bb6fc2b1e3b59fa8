"""Chooses the device for a test's cases."""

import pytest


def cases(names, gpu_only):
    """Parameters for any device, of which those in `gpu_only` need a real GPU."""
    assert set(gpu_only) <= set(names)
    return [pytest.param(name, marks=[pytest.mark.gpu] * (name in gpu_only)) for name in names]
