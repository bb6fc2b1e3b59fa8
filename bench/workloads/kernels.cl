// The kernels of kernels.cu, line for line, in OpenCL.

kernel void vector_add(global const float *in, global float *out, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = in[i] + in[n + i];
}

kernel void reduction(global const float *in, global float *out, int n)
{
    local float sums[256];
    int t = get_local_id(0), i = get_global_id(0);
    sums[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (t < step)
            sums[t] += sums[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        out[get_group_id(0)] = sums[0];
}

kernel void stencil(global const float *in, global float *out, int n)
{
    int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void histogram(global const float *in, global int *out, int n)
{
    local int bins[256];
    int t = get_local_id(0);
    bins[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(&bins[(int)(in[i] * 256)], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[t], bins[t]);
}

kernel void transpose(global const float *in, global float *out, int n)
{
    local float tile[16][17];
    int tx = get_local_id(0), ty = get_local_id(1), x = get_group_id(0) * 16,
        y = get_group_id(1) * 16;
    tile[ty][tx] = in[(y + ty) * n + x + tx];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(x + ty) * n + y + tx] = tile[tx][ty];
}

kernel void n_body(global const float *in, global float *out, int n)
{
    int i = get_global_id(0);
    float x = in[4 * i], y = in[4 * i + 1], z = in[4 * i + 2], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float dx = in[4 * j] - x, dy = in[4 * j + 1] - y, dz = in[4 * j + 2] - z;
        float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = in[4 * j + 3] * inverse * inverse * inverse;
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
}
