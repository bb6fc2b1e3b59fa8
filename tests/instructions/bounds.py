"""Judges the results of approximate instructions, by the errors that PTX allows them."""

import math

from .values import FLOATS, kind_named, to_float

EXACT = {
    "div": lambda a, b: a / b,
    "rcp": lambda a: 1 / a,
    "sqrt": math.sqrt,
    "rsqrt": lambda a: 1 / math.sqrt(a),
    "sin": math.sin,
    "cos": math.cos,
    "lg2": math.log2,
    "ex2": lambda a: 2**a,
    "tanh": math.tanh,
}


def least_normal(name):
    return 2.0 ** (2 - 2 ** (FLOATS[name][0] - 1))


def last_place(value, name):
    exponent = math.frexp(max(abs(value), least_normal(name)))[1]
    return math.ldexp(1, exponent - 1 - FLOATS[name][1])


def allowed_error(opcode, name, flushes, x, exact):
    size, ulp = abs(exact), last_place(exact, name)
    if opcode in ("sin", "cos"):
        turns = abs(x) / math.tau
        return 2**-20.5 if turns <= 1 else 2**-14.7 if turns <= 50 else 1
    if name == "f64":  # PTX states none. The .ftz forms have 20 bits of fraction.
        return size * 2**-19 if flushes else 2 * ulp
    stated = {
        ("div", "f32"): 2 * ulp,
        ("rcp", "f32"): ulp,
        ("sqrt", "f32"): size * 2**-23,
        ("rsqrt", "f32"): size * 2**-22.9,
        ("lg2", "f32"): max(size, 1) * 2**-22,
        ("ex2", "f32"): 2 * ulp,
        ("ex2", "f16"): size * 2**-9.9,
        ("ex2", "bf16"): size * 2**-7,
        ("tanh", "f32"): size * 2**-11,
        ("tanh", "f16"): 2**-10.987,
        ("tanh", "bf16"): 2**-8,
    }[opcode, name]
    return max(stated, last_place(0, name))


def is_close(instruction, name, operands, cpu, gpu):
    opcode, flushes = instruction.split(".")[0], ".ftz" in instruction
    if opcode == "mma":  # for sums of 16 products below 1, rounded in any way
        return abs(cpu - gpu) <= 16 * last_place(1, name)
    if not all(math.isfinite(each) and each != 0 for each in operands):
        return False
    try:
        exact = EXACT[opcode](*operands)
    except (ArithmeticError, ValueError):
        return False
    error = allowed_error(opcode, name, flushes, operands[0], exact)
    return abs(cpu - exact) <= error and abs(cpu - gpu) <= 2 * error


def outside_bounds(form, cpu_bytes, gpu_bytes):
    """Yields a line for each result that is wrong. Special cases must equal the GPU's."""
    instruction, kind = form.text.split()[0], form.results[0].kind
    name = kind.removesuffix("x2")
    width = 8 * kind_named(name).size
    inputs = list(zip(*form.values(form.inputs, form.input_bytes()), strict=True))
    results = form.values(form.results, cpu_bytes), form.values(form.results, gpu_bytes)
    for cpu_column, gpu_column in zip(*results, strict=True):
        for operands, cpu, gpu in zip(inputs, cpu_column, gpu_column, strict=True):
            for shift in range(0, 8 * kind_named(kind).size, width):
                parts = [bits >> shift & (1 << width) - 1 for bits in (*operands, cpu, gpu)]
                *numbers, ours, theirs = (to_float(part, name) for part in parts)
                if parts[-1] != parts[-2] and not is_close(
                    instruction, name, numbers, ours, theirs
                ):
                    yield f"{numbers} gives {ours} ({cpu:x}), and on a GPU {theirs} ({gpu:x})"
