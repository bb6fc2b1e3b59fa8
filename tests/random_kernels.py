"""Seeded functions with tangled control flow, which a host and a device compute alike."""

import random

VARIABLES = ("a", "b", "c", "d")


class Writer:
    def __init__(self, rng, callees):
        self.rng, self.callees, self.labels = rng, callees, 0

    def value(self, depth=2):
        rng = self.rng
        if depth == 0:
            return rng.choice([*VARIABLES, "t", f"{rng.randrange(100)}u"])
        x, y = self.value(depth - 1), self.value(depth - 1)
        return rng.choice(
            [
                f"({x} {rng.choice('+-*^|&')} {y})",
                f"({x} {rng.choice('+^')} {y})",
                f"({x} >> {y} % 13)",
                f"({x} / ({y} % 7 + 1))",
                f"({self.condition(0)} ? {x} : {y})",
                f"in[{x} % 256]",
                f"in[(t + {rng.randrange(64)}) % 256]",
                f"own[{x} % 8]",
                f"(unsigned)((signed char *)in)[{x} % 1024]",
                f"(unsigned)(((unsigned long long){x} * {y} + w) >> 17)",
            ]
        )

    def condition(self, depth=1):
        x, limit = self.value(depth), self.rng.randrange(2, 6)
        return self.rng.choice([f"{x} % {limit} == 0", f"{x} % {limit}", f"t < {limit * 11}u"])

    def loop(self, depth):
        self.labels += 1
        i, limit = f"i{self.labels}", f"{self.value(1)} % 5"
        return (
            f"for (unsigned {i} = 0, n = {limit}; {i} < n; {i}++) "
            f"{{ a += {i}; {self.block(depth, in_loop=True)} }}"
        )

    def cases(self, depth, in_loop):
        endings = ("break;", "break;", "")
        arms = (
            f"case {n}: {{ {self.block(depth, in_loop, 1)} }} {self.rng.choice(endings)}"
            for n in range(5)
        )
        return f"switch ({self.value(1)} % 6) {{ {' '.join(arms)} }}"

    def statement(self, depth, in_loop):
        rng = self.rng
        x, y = rng.sample(VARIABLES, 2)
        choices = [
            lambda: f"{x} = {self.value()};",
            lambda: f"{x} += {self.value()};",
            lambda: f"{{ unsigned old = {x}; {x} = {y}; {y} = old; }}",
            lambda: f"own[{self.value(1)} % 8] = {self.value(1)};",
            lambda: f"w = w * 31 + {self.value(1)};",
            lambda: f"out[{self.value(1)} % 4] ^= {x};",
            lambda: f"if ({self.value(1)} % 16 == 0) {rng.choice([f'return {x}', 'goto end'])};",
        ]
        if in_loop:
            choices += [lambda: f"if ({self.condition()}) {rng.choice(['break', 'continue'])};"]
        if self.callees:
            choices += [lambda: f"{x} ^= {rng.choice(self.callees)}(in, out, t, {y});"]
        if depth > 0:
            choices += 2 * [
                lambda: self.loop(depth - 1),
                lambda: (
                    f"if ({self.condition()}) {{ {self.block(depth - 1, in_loop)} }} "
                    f"else {{ {self.block(depth - 1, in_loop)} }}"
                ),
            ]
            choices += [lambda: self.cases(depth - 1, in_loop)]
        return rng.choice(choices)()

    def block(self, depth, in_loop=False, most=3):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.rng.randint(1, most)))


def function(rng, name, callees):
    writer = Writer(rng, callees)
    body = "\n".join(writer.block(3 if callees else 2) for _ in range(3))
    return f"""__host__ __device__ {rng.choice(["__noinline__", ""])}
unsigned {name}(const unsigned *in, unsigned *out, unsigned t, unsigned a) {{
    unsigned b = in[t % 256], c = t * 7, d = 1, own[8] = {{a, b, c}};
    unsigned long long w = t;
    {body}
end:
    return a ^ b * 3 ^ c * 5 ^ d * 7 ^ own[a % 8] ^ w >> 20;
}}
"""


def program(seed, count):
    """Prints, for each of `count` kernels, how many threads differ from the host."""
    rng = random.Random(seed)
    helpers = [f"helper{n}" for n in range(2)]
    names = [f"work{n}" for n in range(count)]
    functions = [function(rng, name, []) for name in helpers]
    functions += [function(rng, name, helpers) for name in names]
    return f"""#include <stdio.h>
{"".join(functions)}
typedef unsigned Work(const unsigned *, unsigned *, unsigned, unsigned);
enum {{ BLOCK = 80, THREADS = 50 * BLOCK }};
template <Work work> __global__ void kernel(const unsigned *in, unsigned *out) {{
    unsigned t = blockIdx.x * BLOCK + threadIdx.x;
    unsigned result = work(in, out + 5 * t, t, t ^ 5);
    out[5 * t + 4] = result + __popc(__activemask());
}}
template <Work work> void compare(const unsigned *in, unsigned *out) {{
    cudaMemset(out, 0, 20 * THREADS);
    kernel<work><<<THREADS / BLOCK, BLOCK>>>(in, out);
    cudaDeviceSynchronize();
    int wrong = 0;
    for (unsigned t = 0; t < THREADS; t++) {{
        unsigned own[5] = {{}}, result = work(in, own, t, t ^ 5);
        own[4] = result + (t % BLOCK < 64 ? 32 : 16);
        wrong += memcmp(own, out + 5 * t, sizeof own) != 0;
    }}
    printf("%d ", wrong);
}}
int main() {{
    unsigned *in, *out;
    cudaMallocManaged(&in, 1024);
    cudaMallocManaged(&out, 20 * THREADS);
    for (int i = 0; i < 256; i++) in[i] = (i + {seed}) * 2654435761u >> i % 9;
    {" ".join(f"compare<{name}>(in, out);" for name in names)}
}}
"""
