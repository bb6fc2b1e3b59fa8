// usage: NAME N OUTPUT_BYTES GRID_X GRID_Y BLOCK_X BLOCK_Y ROUNDS
// Runs a kernel from the file `input` to the file `output`. Prints the seconds of each launch, and
// then the peak bytes of memory beyond its own allocations.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

__global__ void naive_product(const float *in, float *out, int n)
{
    const float *a = in, *b = in + n * n;
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)
        return;
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x];
    out[y * n + x] = sum;
}

__global__ void tiled_product(const float *in, float *out, int n)
{
    __shared__ float as[16][16], bs[16][16];
    const float *a = in, *b = in + n * n;
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
    float sum = 0;
    for (int base = 0; base < n; base += 16) {
        as[ty][tx] = a[y * n + base + tx];
        bs[ty][tx] = b[(base + ty) * n + x];
        __syncthreads();
        for (int k = 0; k < 16; k++)
            sum += as[ty][k] * bs[k][tx];
        __syncthreads();
    }
    out[y * n + x] = sum;
}

__global__ void vector_add(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = in[i] + in[n + i];
}

__global__ void reduction(const float *in, float *out, int n)
{
    __shared__ float sums[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step)
            sums[t] += sums[t + step];
        __syncthreads();
    }
    if (t == 0)
        out[blockIdx.x] = sums[0];
}

__global__ void stencil(const float *in, float *out, int n)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
        i = y * n + x;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void histogram(const float *in, int *out, int n)
{
    __shared__ int bins[256];
    int t = threadIdx.x;
    bins[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[(int)(in[i] * 256)], 1);
    __syncthreads();
    atomicAdd(&out[t], bins[t]);
}

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[16][17];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16, y = blockIdx.y * 16;
    tile[ty][tx] = in[(y + ty) * n + x + tx];
    __syncthreads();
    out[(x + ty) * n + y + tx] = tile[tx][ty];
}

__global__ void n_body(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[4 * i], y = in[4 * i + 1], z = in[4 * i + 2], ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float dx = in[4 * j] - x, dy = in[4 * j + 1] - y, dz = in[4 * j + 2] - z;
        float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
        float pull = in[4 * j + 3] * inverse * inverse * inverse;
        ax += dx * pull;
        ay += dy * pull;
        az += dz * pull;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
}

void *kernel_named(const char *name)
{
#define TRY(kernel)                                                                                \
    if (strcmp(name, #kernel) == 0)                                                                \
    return (void *)kernel
    TRY(naive_product);
    TRY(tiled_product);
    TRY(vector_add);
    TRY(reduction);
    TRY(stencil);
    TRY(histogram);
    TRY(transpose);
    TRY(n_body);
    return NULL;
}

double now()
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

long peak_bytes()
{
    char line[200];
    long kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &kibibytes);
    return kibibytes * 1024;
}

int main(int argc, char **argv)
{
    struct stat input;
    stat("input", &input);
    int n = atoi(argv[2]);
    long in_bytes = input.st_size, out_bytes = atol(argv[3]);
    dim3 grid(atoi(argv[4]), atoi(argv[5])), block(atoi(argv[6]), atoi(argv[7]));
    void *host = malloc(in_bytes), *in, *out;
    cudaMalloc(&in, in_bytes);
    cudaMalloc(&out, out_bytes);
    cudaMemcpy(in, host, fread(host, 1, in_bytes, fopen("input", "r")), cudaMemcpyHostToDevice);
    for (int round = 0; round < atoi(argv[8]); round++) {
        cudaMemset(out, 0, out_bytes);
        cudaDeviceSynchronize();
        void *arguments[] = {&in, &out, &n};
        double began = now();
        cudaLaunchKernel(kernel_named(argv[1]), grid, block, arguments);
        cudaDeviceSynchronize();
        printf("%.9f\n", now() - began);
    }
    cudaMemcpy(host, out, out_bytes, cudaMemcpyDeviceToHost);
    fwrite(host, 1, out_bytes, fopen("output", "w"));
    printf("%ld\n", peak_bytes() - 2 * in_bytes - out_bytes);
}
