"""Runs forms through a CUDA runtime: NVIDIA's, or the simulator. Both are given the same PTX."""

import bisect
import ctypes
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path

from .forms import BLOCK, HEADER

FORMS_IN_MODULE = 200
BUFFER_SIZE = 1 << 18
TO_DEVICE, TO_HOST = 1, 2


class Dim3(ctypes.Structure):
    _fields_ = [("x", c_uint), ("y", c_uint), ("z", c_uint)]


class FatbinWrapper(ctypes.Structure):
    _fields_ = [("magic", c_int), ("version", c_int), ("data", c_char_p), ("unused", c_void_p)]


def toolkit():
    if nvcc := shutil.which(os.environ.get("CUCELL_NVCC") or "nvcc"):
        return Path(nvcc).resolve().parent.parent
    from_pip = Path(sys.prefix).glob("lib/python*/site-packages/nvidia/cu*/bin/fatbinary")
    return next((path.parent.parent for path in from_pip), Path("/usr/local/cuda"))


def tool(name, *arguments, check=True):
    command = [toolkit() / "bin" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=check)


def in_batches(function, forms):
    batches = [forms[at : at + FORMS_IN_MODULE] for at in range(0, len(forms), FORMS_IN_MODULE)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(zip(batches, pool.map(function, batches), strict=True))


def kernels_of(forms):
    return [form.kernel(f"form{i}") for i, form in enumerate(forms)]


def accepted_by_ptxas(forms):
    kernels = kernels_of(forms)
    last_lines = list(itertools.accumulate(text.count("\n") for text in [HEADER, *kernels]))[1:]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "forms.ptx").write_text(HEADER + "".join(kernels))
        run = tool("ptxas", "-arch=compute_90", f"{folder}/forms.ptx", check=False)
    if run.returncode == 0:
        return forms
    lines = re.findall(r"line (\d+); (?:error|fatal)", run.stderr)
    assert lines, run.stderr
    rejected = {bisect.bisect_left(last_lines, int(line)) for line in lines}
    return accepted_by_ptxas([form for i, form in enumerate(forms) if i not in rejected])


def valid(forms):
    return [form for _, accepted in in_batches(accepted_by_ptxas, forms) for form in accepted]


class Device:
    def __init__(self, simulator=None):
        self.is_gpu = simulator is None
        library = simulator or next(toolkit().glob("lib*/libcudart.so.1[0-9]"))
        self.runtime = ctypes.CDLL(str(library))
        self.registered = []  # the runtime keeps pointers into these

    def call(self, name, *arguments):
        if error := self.runtime[name](*arguments):
            raise RuntimeError(f"{name} gave error {error}")

    def fatbin(self, forms):
        with tempfile.TemporaryDirectory() as folder:
            ptx, cubin, fatbin = (
                Path(folder, f"forms.{end}") for end in ("ptx", "cubin", "fatbin")
            )
            ptx.write_text(HEADER + "".join(kernels_of(forms)))
            image = f"kind=ptx,sm=90,file={ptx}"
            if self.is_gpu:
                tool("ptxas", "-arch=sm_90", ptx, "-o", cubin)
                image = f"kind=elf,sm=90,file={cubin}"
            tool("fatbinary", f"--create={fatbin}", "-64", "-compress=false", f"--image3={image}")
            return fatbin.read_bytes()

    def register(self, fatbin, count):
        """Does what nvcc's stub does. Any address can stand for a kernel, so its name's does."""
        wrapper = FatbinWrapper(0x466243B1, 1, fatbin, None)
        register_fatbin = self.runtime["__cudaRegisterFatBinary"]
        register_fatbin.restype = c_void_p
        module = c_void_p(register_fatbin(byref(wrapper)))
        names = [ctypes.create_string_buffer(f"form{i}".encode()) for i in range(count)]
        for name in names:
            self.runtime["__cudaRegisterFunction"](module, name, name, name, -1, *[None] * 5)
        self.runtime["__cudaRegisterFatBinaryEnd"](module)
        self.registered.append((wrapper, names))
        return names

    def launch(self, form, kernel, buffers):
        inputs, results = form.input_bytes(), ctypes.create_string_buffer(form.result_size)
        self.call("cudaMemcpy", buffers[0], inputs, c_size_t(len(inputs)), TO_DEVICE)
        self.call("cudaMemset", buffers[1], 0, c_size_t(form.result_size))
        arguments = (c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        grid, block = Dim3(form.threads // BLOCK, 1, 1), Dim3(BLOCK, 1, 1)
        self.call("cudaLaunchKernel", kernel, grid, block, arguments, c_size_t(0), None)
        self.call("cudaMemcpy", results, buffers[1], c_size_t(form.result_size), TO_HOST)
        return results.raw

    def run(self, forms):
        """Yields each form with the bytes of its results."""
        modules = in_batches(self.fatbin, forms)
        kernels = [each for batch, fatbin in modules for each in self.register(fatbin, len(batch))]
        buffers = [c_void_p() for _ in range(3)]
        for buffer in buffers:
            self.call("cudaMalloc", byref(buffer), c_size_t(BUFFER_SIZE))
        for form, kernel in zip(forms, kernels, strict=True):
            try:
                yield form, self.launch(form, kernel, buffers)
            except RuntimeError as error:
                raise RuntimeError(f"{form.text}: {error}") from None
