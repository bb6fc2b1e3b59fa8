%%cuda
/* Lab 1: vector addition.
 * Each thread adds one pair. */
#define N (1 << 20)
#include <stdio.h>
#include <stdlib.h>  // malloc
#include <time.h>
#include <assert.h>
#include <cuda_runtime.h>

__global__ void add(const int *a, const int *b, int *c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) c[i] = a[i] + b[i] + KERNEL_EDIT;
}

int main() {
    size_t bytes = N * sizeof(int);
    int *host = (int *)malloc(bytes), *a, *c;
    for (int i = 0; i < N; i++) host[i] = i % 100 + HOST_EDIT;
    cudaMalloc(&a, bytes);
    cudaMalloc(&c, bytes);
    cudaMemcpy(a, host, bytes, cudaMemcpyHostToDevice);
    add<<<N / 256, 256>>>(a, a, c);
    cudaMemcpy(host, c, bytes, cudaMemcpyDeviceToHost);
    printf("%d %d\n", host[0], host[N - 1]);
    cudaFree(a);
    cudaFree(c);
    free(host);
}
