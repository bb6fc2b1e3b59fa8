%%cuda
#include <stdio.h>
#include <cub/block/block_reduce.cuh>

__global__ void total(int *out) {
    using Reduce = cub::BlockReduce<int, 256>;
    __shared__ Reduce::TempStorage storage;
    int sum = Reduce(storage).Sum(int(threadIdx.x) + KERNEL_EDIT);
    if (threadIdx.x == 0) *out = sum;
}

int main() {
    int *device, host = 0;
    cudaMalloc(&device, 4);
    total<<<1, 256>>>(device);
    cudaMemcpy(&host, device, 4, cudaMemcpyDeviceToHost);
    printf("%d\n", host + HOST_EDIT);
}
