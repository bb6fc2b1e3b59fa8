%%cuda
#include <iostream>
using namespace std;

__global__ void add(int a, int b, int *sum) { *sum = a + b + KERNEL_EDIT; }

int main() {
    int *device, sum = 0;
    cudaMalloc(&device, sizeof sum);
    add<<<1, 1>>>(3, HOST_EDIT, device);
    cudaMemcpy(&sum, device, sizeof sum, cudaMemcpyDeviceToHost);
    cout << "sum " << sum << endl;
}
