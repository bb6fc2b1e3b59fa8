%%cuda
#include <stdio.h>
#include "check.h"

__global__ void histogram(int *bins) {
    atomicAdd(&bins[(threadIdx.x + KERNEL_EDIT) % 10], 1);
}

int main() {
    int *bins, host[10];
    CHECK(cudaMalloc(&bins, sizeof host));
    CHECK(cudaMemset(bins, 0, sizeof host));
    histogram<<<8, 256>>>(bins);
    CHECK(cudaMemcpy(host, bins, sizeof host, cudaMemcpyDeviceToHost));
    printf("%d\n", host[0] + HOST_EDIT);
}
