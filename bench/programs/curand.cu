%%cuda -c "-l curand"
#include <stdio.h>
#include <curand.h>

__global__ void count_inside(const float *xy, int *inside) {
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (xy[i] * xy[i] + xy[i + 1] * xy[i + 1] < 1) atomicAdd(inside, KERNEL_EDIT);
}

int main() {
    float *xy;
    int *inside, host = 0;
    cudaMalloc(&xy, 8 << 16);
    cudaMalloc(&inside, 4);
    cudaMemset(inside, 0, 4);
    curandGenerator_t generator;
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    curandSetPseudoRandomGeneratorSeed(generator, HOST_EDIT);
    curandGenerateUniform(generator, xy, 2 << 16);
    count_inside<<<256, 256>>>(xy, inside);
    cudaMemcpy(&host, inside, 4, cudaMemcpyDeviceToHost);
    printf("%d\n", host);
}
