%%cuda -c "-O2"
#include <stdio.h>
#include <time.h>

__global__ void empty() {}

static double now() {
    timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

int main() {
    double best = 1;
    for (int round = 0; round < 10; round++) {
        double start = now();
        for (int i = 0; i < 20000; i++) empty<<<1, 1>>>();
        cudaDeviceSynchronize();
        double each = (now() - start) / 20000;
        best = each < best ? each : best;
    }
    printf("%.9f\n", best);
}
