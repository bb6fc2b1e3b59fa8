%%cuda
#include <cstdio>
#include <cstdlib>

template <class T, int Block> __global__ void reduce(T *out) {
    __shared__ T part[Block];
    part[threadIdx.x] = threadIdx.x + KERNEL_EDIT;
    for (int half = Block / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0) *out = part[0];
}

template <class T, int Block> double total() {
    T *device, host = 0;
    cudaMalloc(&device, sizeof(T));
    reduce<T, Block><<<1, Block>>>(device);
    cudaMemcpy(&host, device, sizeof(T), cudaMemcpyDeviceToHost);
    cudaFree(device);
    return host;
}

int main() {
    printf("%.0f\n", total<int, 64>() + total<float, 128>() + total<double, 256>() + HOST_EDIT);
}
