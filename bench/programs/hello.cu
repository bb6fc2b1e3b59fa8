%%cuda
#include <stdio.h>
__global__ void hello() {
    printf("thread %d says %d\n", threadIdx.x, KERNEL_EDIT);
}
int main() {
    hello<<<1, 1>>>();
    cudaDeviceSynchronize();
    printf("host says %d\n", HOST_EDIT);
}
