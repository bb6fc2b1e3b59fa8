"""The kernels of kernels.cu, line for line, for numba."""

import math

from numba import cuda, float32, int32


@cuda.jit
def vector_add(values, out, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = values[i] + values[n + i]


@cuda.jit
def reduction(values, out, n):
    sums = cuda.shared.array(256, float32)
    t, i = cuda.threadIdx.x, cuda.grid(1)
    sums[t] = values[i] if i < n else 0
    cuda.syncthreads()
    step = cuda.blockDim.x // 2
    while step > 0:
        if t < step:
            sums[t] += sums[t + step]
        cuda.syncthreads()
        step //= 2
    if t == 0:
        out[cuda.blockIdx.x] = sums[0]


@cuda.jit
def stencil(values, out, n):
    x, y = cuda.grid(2)
    i = y * n + x
    if 0 < x < n - 1 and 0 < y < n - 1:
        out[i] = 0.2 * (values[i] + values[i - 1] + values[i + 1] + values[i - n] + values[i + n])


@cuda.jit
def histogram(values, out, n):
    bins = cuda.shared.array(256, int32)
    t = cuda.threadIdx.x
    bins[t] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), n, cuda.gridsize(1)):
        cuda.atomic.add(bins, int(values[i] * 256), 1)
    cuda.syncthreads()
    cuda.atomic.add(out, t, bins[t])


@cuda.jit
def transpose(values, out, n):
    tile = cuda.shared.array((16, 17), float32)
    tx, ty, x, y = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockIdx.x * 16, cuda.blockIdx.y * 16
    tile[ty, tx] = values[(y + ty) * n + x + tx]
    cuda.syncthreads()
    out[(x + ty) * n + y + tx] = tile[tx, ty]


@cuda.jit
def n_body(values, out, n):
    i = cuda.grid(1)
    x, y, z = values[4 * i], values[4 * i + 1], values[4 * i + 2]
    ax = ay = az = 0.0
    for j in range(n):
        dx, dy, dz = values[4 * j] - x, values[4 * j + 1] - y, values[4 * j + 2] - z
        inverse = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + 0.01)
        pull = values[4 * j + 3] * inverse * inverse * inverse
        ax, ay, az = ax + dx * pull, ay + dy * pull, az + dz * pull
    out[3 * i], out[3 * i + 1], out[3 * i + 2] = ax, ay, az
