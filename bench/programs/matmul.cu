%%cuda -c "-O3"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define TILE 16

__global__ void multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float rows[TILE][TILE], columns[TILE][TILE];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    float sum = KERNEL_EDIT;
    for (int t = 0; t < n; t += TILE) {
        rows[threadIdx.y][threadIdx.x] = a[y * n + t + threadIdx.x];
        columns[threadIdx.y][threadIdx.x] = b[(t + threadIdx.y) * n + x];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += rows[threadIdx.y][k] * columns[k][threadIdx.x];
        __syncthreads();
    }
    c[y * n + x] = sum;
}

int main() {
    const int n = 256;
    float *host = (float *)malloc(n * n * 4), *a, *c;
    for (int i = 0; i < n * n; i++) host[i] = (i + HOST_EDIT) % 7;
    cudaMalloc(&a, n * n * 4);
    cudaMalloc(&c, n * n * 4);
    cudaMemcpy(a, host, n * n * 4, cudaMemcpyHostToDevice);
    multiply<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(a, a, c, n);
    cudaMemcpy(host, c, n * n * 4, cudaMemcpyDeviceToHost);
    printf("%.0f\n", fabs(host[n + 3]));
}
