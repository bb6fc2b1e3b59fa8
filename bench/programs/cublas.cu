%%cuda -c "-l cublas"
#include <iostream>
#include <cublas_v2.h>

__global__ void fill(float *x) { x[threadIdx.x] = threadIdx.x % 3 + KERNEL_EDIT % 50; }

int main() {
    float *x, dot = 0;
    cudaMalloc(&x, 256 * sizeof(float));
    fill<<<1, 256>>>(x);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSdot(handle, 256, x, 1, x, 1, &dot);
    std::cout << dot + HOST_EDIT << std::endl;
    cublasDestroy(handle);
}
