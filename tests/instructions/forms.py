"""Reads forms.txt, and writes a kernel for each form."""

import functools
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from .values import column, kind_named

BLOCK = 128
# The fatbinary of CUDA 12.8 drops the first line.
HEADER = "//\n.version 8.7\n.target sm_90\n.address_size 64\n"
TYPE = re.compile(r"\.((?:bf|tf|[busf])(?:8|16|32|64)(?:x2)?|pred)\b")
OPERAND = re.compile(r"<([=+]?)(\w+)(?:\*(\d))?>")


@dataclass(frozen=True)
class Operand:
    register: str
    kind: str
    is_input: bool
    is_result: bool

    @property
    def size(self):
        """For each thread, in bytes."""
        return 64 if self.kind == "tile" else kind_named(self.kind).size


def kind_in(statements, index, name):
    if name == "next":
        kind = kind_in(statements, index + 1, "T")
        return f"{kind}x{8 // kind_named(kind).size}"
    if name in ("D", "T"):
        return TYPE.findall(statements[index])[0 if name == "D" else -1]
    return name


class Form:
    def __init__(self, text):
        self.is_approximate = text.startswith("~")
        self.text = text.removeprefix("~")
        self.operands = []
        statements = self.text.split(";")
        self.code = ";".join(
            OPERAND.sub(functools.partial(self._add_operands, statements, index), statement)
            for index, statement in enumerate(statements)
        )
        self.inputs = [operand for operand in self.operands if operand.is_input]
        self.results = [operand for operand in self.operands if operand.is_result]
        if "mma" in text:
            self.threads = BLOCK if self.is_approximate else 4 * BLOCK
        else:
            self.threads = 8 * BLOCK if self.is_approximate else 32 * BLOCK
        self.result_size = self.threads * sum(operand.size for operand in self.results)

    def _add_operands(self, statements, index, match):
        role, name, count = match.groups()
        first, kind = len(self.operands), kind_in(statements, index, name)
        registers = [f"%r{first + i}" for i in range(int(count or 1))]
        self.operands += [
            Operand(register, kind, role != "=", role != "") for register in registers
        ]
        return ", ".join(registers)

    def input_bytes(self):
        return b"".join(column(each.kind, i, self.threads) for i, each in enumerate(self.inputs))

    def values(self, operands, data):
        """Splits input or result bytes into a list of integers for each operand."""
        columns = []
        for size in (operand.size for operand in operands):
            starts = range(0, size * self.threads, size)
            columns.append([int.from_bytes(data[at : at + size], "little") for at in starts])
            data = data[size * self.threads :]
        return columns

    def _transfers(self, operands, base, transfer):
        offset = 0
        for operand in operands:
            thread = "%first_in_warp" if operand.kind == "tile" else "%thread"
            yield f"mad.wide.u32 %at, {thread}, {operand.size}, {base};"
            yield transfer(operand, offset)
            offset += operand.size * self.threads

    def kernel(self, name):
        stores = list(self._transfers(self.results, "%out", store))
        body = [*self._transfers(self.inputs, "%in", load), f"{self.code};", *stores]
        if "<=tile>" in self.text:
            body = stores + body[: -len(stores)]
        registers = [f".reg .{register_type(each)} {each.register};" for each in self.operands]
        start = START + (SCRATCH if "[%global" in self.text or "[%shared" in self.text else "")
        return "\n".join([ENTRY.format(name), "{", *registers, start, *body, "ret;\n}\n"])


ENTRY = ".visible .entry {}(.param .u64 inputs, .param .u64 results, .param .u64 scratch)"
START = f""".reg .b32 %thread, %first_in_warp, %in_block, %byte, %spare32;
.reg .b64 %in, %out, %at, %global, %shared, %generic, %spare64;
ld.param.u64 %in, [inputs];
ld.param.u64 %out, [results];
mov.u32 %in_block, %tid.x;
mov.u32 %thread, %ctaid.x;
mad.lo.u32 %thread, %thread, {BLOCK}, %in_block;
and.b32 %first_in_warp, %thread, -32;"""
SCRATCH = f"""
.shared .align 16 .b8 cells[{16 * BLOCK}];
mov.u64 %shared, cells;
mad.wide.u32 %shared, %in_block, 16, %shared;
cvta.shared.u64 %generic, %shared;
ld.param.u64 %global, [scratch];
mad.wide.u32 %global, %thread, 16, %global;"""


def register_type(operand):
    return "b64" if operand.kind == "tile" else kind_named(operand.kind).register


def load(operand, offset):
    if operand.kind == "tile":
        return f"add.u64 {operand.register}, %at, {offset};"
    if register_type(operand) == "pred":
        return f"ld.global.u8 %byte, [%at+{offset}]; setp.ne.u32 {operand.register}, %byte, 0;"
    return f"ld.global.{register_type(operand)} {operand.register}, [%at+{offset}];"


def store(operand, offset):
    if operand.kind == "tile":
        return load(operand, offset)
    if register_type(operand) == "pred":
        return f"selp.u32 %byte, 1, 0, {operand.register}; st.global.u8 [%at+{offset}], %byte;"
    return f"st.global.{register_type(operand)} [%at+{offset}], {operand.register};"


def expand(pattern):
    pieces = re.split(r"\((.*?)\)", pattern)
    choices = [piece.split("|") if i % 2 else [piece] for i, piece in enumerate(pieces)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


@functools.cache
def patterns():
    """Each pattern as it is written, with the texts of its forms."""
    names, found = {}, {}
    for line in re.sub(r"\n +", " ", Path(__file__).with_suffix(".txt").read_text()).splitlines():
        if not line or line.startswith("#"):
            continue
        text = re.sub(r"\$([A-Z_]+)", lambda match: names[match[1]], line)
        if " := " in text:
            name, value = text.split(" := ")
            names[name] = value
        else:
            found[line] = expand(text)
    return found
