/* Stands in for libcuda.so.1 of a driver for CUDA 11.4. */
int cuDriverGetVersion(int *version) {
    *version = 11040;
    return 0;
}
