%%cuda
#include <stdio.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

__global__ void scramble(int *values) { values[threadIdx.x] = (threadIdx.x * 37 + KERNEL_EDIT) % 101; }

int main() {
    thrust::device_vector<int> values(1024);
    scramble<<<1, 1024>>>(thrust::raw_pointer_cast(values.data()));
    thrust::sort(values.begin(), values.end());
    printf("%d\n", thrust::reduce(values.begin(), values.end(), HOST_EDIT));
}
