/* The plain loop that the matrix products of kernels.cu are compared with. */
void product(const float *in, float *out, long n)
{
    const float *a = in, *b = in + n * n;
    for (long y = 0; y < n; y++)
        for (long x = 0; x < n; x++) {
            float sum = 0;
            for (long k = 0; k < n; k++)
                sum += a[y * n + k] * b[k * n + x];
            out[y * n + x] = sum;
        }
}
