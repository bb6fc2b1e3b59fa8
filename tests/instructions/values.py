"""The test values of each kind: combinations of its edge cases first, and then seeded ones."""

import functools
import math
import random
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

# Bits of exponent and of fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "tf32": (8, 23), "f64": (11, 52)}
PACKING = {1: "B", 2: "H", 4: "I", 8: "Q"}
MAIN_EDGES = 10  # each kind lists these first


@dataclass(frozen=True)
class Kind:
    register: str  # its type in PTX
    size: int
    edges: list[int]
    draw: Callable[[random.Random], int]


def below(rng, limit):
    """Unlike randrange(), this is the same in every version of Python."""
    return int(rng.random() * limit)


def pick(rng, choices):
    return choices[below(rng, len(choices))]


def to_float(bits, name):
    if name == "bf16":
        return to_float(bits << 16, "f32")
    size, code = {"f16": (2, "e"), "f64": (8, "d")}.get(name, (4, "f"))
    return struct.unpack(f"<{code}", bits.to_bytes(size, "little"))[0]


def from_float(value, name):
    if name == "bf16":
        return from_float(value, "f32") >> 16
    code = {"f16": "e", "f64": "d"}.get(name, "f")
    try:
        return int.from_bytes(struct.pack(f"<{code}", value), "little")
    except OverflowError:
        return from_float(math.copysign(math.inf, value), name)


def sparse_bits(rng, width):
    """Only the top few bits and the last vary, so that results are often ties, or nearly."""
    kept = below(rng, width + 1)
    return ((rng.getrandbits(kept) << width - kept) + pick(rng, (0, 0, 1, -1))) % (1 << width)


def integer_kind(width):
    top = 1 << width - 1
    edges = [0, 1, -1, 2, top, top - 1, top + 1, -2, 3, 7, -7, 10, 100, -100]
    powers = [1 << n for n in (7, 8, 15, 16, 23, 24, 31, 32, 53) if n < width - 1]
    edges += [value for power in powers for value in (power, power - 1, -power - 1)]

    def draw(rng):
        if rng.random() < 0.4:
            return rng.getrandbits(width)
        length = 1 + below(rng, width)
        bits = rng.getrandbits(length) if rng.random() < 0.5 else sparse_bits(rng, length)
        return pick(rng, (bits, -bits)) % (1 << width)

    return Kind(f"b{width}", width // 8, [edge % (1 << width) for edge in edges], draw)


def float_kind(name):
    exponent_bits, fraction_bits = FLOATS[name]
    width, bias = 1 + exponent_bits + fraction_bits, (1 << exponent_bits - 1) - 1
    sign, normal = 1 << width - 1, 1 << fraction_bits
    one, infinity = bias * normal, sign - normal
    edges = [0, sign, one, sign | one, infinity, sign | infinity, infinity + normal // 2 + 5]
    edges += [normal, one - 1, sign | normal - 1, 1, sign | 1, normal + 1, one + 1, one - 2]
    edges += [infinity - 1, sign | infinity - 1, sign | infinity + 3, sign - 1]
    numbers = (0.5, -0.5, 1.5, -2.5, 2, 3, 0.1, 255.5, -128.5, 448, 464, 65504, 65520, 2**-25)
    numbers += (2**31, -(2**31), 2**32, 2**63, -(2**63), 2**64)
    if name == "f64":  # these round to the least normal float, but only one of them with .ftz
        numbers += (2**-126 - 2**-150, 2**-126 - 2**-151)
    edges += [from_float(float(number), name) for number in numbers]
    # Near 1, the integers' range, a half's least, a float's least and most, and its own.
    ranges = [(-3, 3), (-12, 12), (-12, 12), (-2, 66), (-27, -12), (-152, -124), (124, 129)]
    ranges += [(-bias, 2 - bias), (bias - 2, bias), (-bias, bias)]
    ranges = [(max(low, -bias), min(high, bias)) for low, high in ranges if abs(low) <= bias]

    def draw(rng):
        low, high = pick(rng, ranges)
        exponent = bias + low + below(rng, high - low + 1)
        dense = rng.random() < 0.5
        fraction = rng.getrandbits(fraction_bits) if dense else sparse_bits(rng, fraction_bits)
        return pick(rng, (0, sign)) | exponent << fraction_bits | fraction

    return Kind(f"b{width}", width // 8, edges, draw)


def side_by_side(kind, count):
    def joined(parts):
        return sum(part << 8 * kind.size * i for i, part in enumerate(parts))

    size, edges = kind.size * count, kind.edges
    rows = [joined(edges[(i + j) % len(edges)] for j in range(count)) for i in range(len(edges))]
    return Kind(
        f"b{8 * size}", size, rows, lambda rng: joined(kind.draw(rng) for _ in range(count))
    )


def factor_kind(scale, name):
    """For matrices: `small` whole numbers, or `unit` fractions. A tf32's low bits are ignored."""

    def draw(rng):
        value = below(rng, 9) - 4 if scale == "small" else 2 * rng.random() - 1
        return from_float(value, name) | (rng.getrandbits(13) if name == "tf32" else 0)

    size = (1 + sum(FLOATS[name])) // 8
    return Kind(f"b{8 * size}", size, [], draw)


COUNTS = [0, 1, 8, 16, 31, 32, 33, 63, 64, 255, 7, 15, 17, 24, 65, 128]
OTHERS = {
    "pred": Kind("pred", 1, [], lambda rng: rng.getrandbits(1)),
    "seldom": Kind("pred", 1, [0], lambda rng: int(rng.random() < 0.01)),
    "count": Kind("b32", 4, [*COUNTS, 256, 257, 1 << 31, 2**32 - 1], lambda rng: below(rng, 70)),
    "below256": Kind("b32", 4, COUNTS, lambda rng: below(rng, 70)),
    "lane": Kind("b32", 4, [], lambda rng: below(rng, 32)),
    "step": Kind("b32", 4, [], lambda rng: (below(rng, 67) - 33) % 2**32),
}


@functools.cache
def kind_named(name):
    if name in OTHERS:
        return OTHERS[name]
    if match := re.fullmatch(r"(.+)x(\d)", name):
        return side_by_side(kind_named(match[1]), int(match[2]))
    if "_" in name:
        return factor_kind(*name.split("_"))
    return float_kind(name) if name in FLOATS else integer_kind(int(name[1:]))


def edge_for(kind, position, thread, threads):
    """With enough threads, each two edges meet in adjacent operands, and each three main ones."""
    count = len(kind.edges) if threads > 2048 else MAIN_EDGES
    if thread < count**2:
        return (thread, thread // count, thread + thread // count)[position % 3] % count
    thread -= count**2
    if threads > 2048:
        return thread // MAIN_EDGES ** (position % 3) % MAIN_EDGES if thread < 1000 else None
    return thread if thread < len(kind.edges) and position == 0 else None


@functools.cache
def column(name, position, threads):
    """A value for each thread, as bytes."""
    rng = random.Random(f"{name} {position}")
    if name == "tile":
        return rng.getrandbits(8 * 64 * threads).to_bytes(64 * threads, "little")
    kind = kind_named(name)

    def value(thread):
        edge = edge_for(kind, position, thread, threads) if kind.edges else None
        return kind.draw(rng) if edge is None else kind.edges[edge % len(kind.edges)]

    return struct.pack(f"<{threads}{PACKING[kind.size]}", *map(value, range(threads)))
