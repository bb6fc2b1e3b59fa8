%%cuda -c "-rdc=true"
#include <stdio.h>

__global__ void child(int *out) { atomicAdd(out, KERNEL_EDIT); }
__global__ void parent(int *out) { child<<<1, 4>>>(out); }

int main() {
    int *device, host = HOST_EDIT;
    cudaMalloc(&device, 4);
    cudaMemcpy(device, &host, 4, cudaMemcpyHostToDevice);
    parent<<<1, 2>>>(device);
    cudaMemcpy(&host, device, 4, cudaMemcpyDeviceToHost);
    printf("%d\n", host);
}
