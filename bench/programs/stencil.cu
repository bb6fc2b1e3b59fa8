%%cuda
#include <algorithm>
#include <chrono>
#include <iostream>
#include <vector>

__global__ void smooth(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) out[i] = in[i - 1] + 2 * in[i] + in[i + 1] + KERNEL_EDIT;
}

int main() {
    const int n = 1 << 16;
    std::vector<int> values(n);
    for (int i = 0; i < n; i++) values[i] = (i * 37 + HOST_EDIT) % 101;
    auto start = std::chrono::steady_clock::now();
    int *in, *out;
    cudaMalloc(&in, n * 4);
    cudaMalloc(&out, n * 4);
    cudaMemset(out, 0, n * 4);
    cudaMemcpy(in, values.data(), n * 4, cudaMemcpyHostToDevice);
    smooth<<<n / 256, 256>>>(in, out, n);
    cudaMemcpy(values.data(), out, n * 4, cudaMemcpyDeviceToHost);
    bool took_time = std::chrono::steady_clock::now() > start;
    std::cout << *std::max_element(values.begin(), values.end()) << ' ' << took_time << '\n';
}
