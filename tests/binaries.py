"""Finds nvcc, and reads the device code of what it builds."""

import os
import re
import shutil
import struct

NVCC = os.environ.get("CUCELL_NVCC") or shutil.which("nvcc")


def sections(elf):
    table, size, count, names = (
        *struct.unpack_from("<Q", elf, 0x28),
        *struct.unpack_from("<3H", elf, 0x3A),
    )
    headers = [struct.unpack_from("<IIQQQQ", elf, table + i * size) for i in range(count)]
    for name, kind, _, _, offset, length in headers:
        label = elf[headers[names][4] + name :].split(b"\0", 1)[0].decode()
        yield label, length if kind == 8 else elf[offset : offset + length]


def machine_code(path):
    """For each cubin: the instructions, constants and shared memory of its kernels."""
    fatbins = dict(sections(path.read_bytes()))[".nv_fatbin"]
    cubins = []
    for start in (match.start() for match in re.finditer(b"\x7fELF", fatbins)):
        wanted = r"\.text\.|\.nv\.(constant3|shared\.|global\.init)"
        parts = [data for name, data in sections(fatbins[start:]) if re.match(wanted, name)]
        cubins += [sorted(map(repr, parts))] * any(isinstance(part, bytes) for part in parts)
    return sorted(cubins)
