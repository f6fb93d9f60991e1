/* The CUDA context, its streams and its memory pool. */
#include <cstdio>
#include <cstdlib>

#include "kernels/cuda/primitives.cuh"

/* Room for the widest load that starts inside a buffer. */
constexpr size_t BUFFER_PADDING = 128;

int multiprocessor_count;
static cudaMemPool_t pool;
static cudaStream_t release_stream;

/* Forgets the error, which would otherwise be blamed on the next launch. */
static bool failed(cudaError_t error) {
    if (error != cudaSuccess)
        cudaGetLastError();
    return error != cudaSuccess;
}

static const char *describe_old_driver(int version) {
    static char text[128];

    snprintf(text, sizeof text,
             "the NVIDIA driver is too old: it runs CUDA %d.%d, but gpuagg needs %d",
             version / 1000, version % 1000 / 10, CUDART_VERSION / 1000);
    return text;
}

const char *cuda_open(CudaDevice *device) {
    cudaDeviceProp properties;
    int driver_version = 0;
    uint64_t keep_everything = UINT64_MAX; /* until cuda_trim */
    cudaError_t error;

    if (failed(cudaDriverGetVersion(&driver_version)) || driver_version == 0)
        return "no NVIDIA driver is installed";
    if (driver_version / 1000 < CUDART_VERSION / 1000)
        return describe_old_driver(driver_version);
    /* By default, each session that waits for its stream would keep a core to itself. */
    if (failed(error = cudaSetDeviceFlags(cudaDeviceScheduleYield)) ||
        failed(error = cudaGetDeviceProperties(&properties, 0)) ||
        failed(error = cudaDeviceGetDefaultMemPool(&pool, 0)) ||
        failed(error = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
                                               &keep_everything)) ||
        (!release_stream &&
         failed(error = cudaStreamCreateWithFlags(&release_stream, cudaStreamNonBlocking)))) {
        device->is_taken =
            error == cudaErrorMemoryAllocation || error == cudaErrorDevicesUnavailable;
        return device->is_taken ? CUDA_TAKEN : cudaGetErrorString(error);
    }

    snprintf(device->name, sizeof device->name, "%.127s", properties.name);
    multiprocessor_count = properties.multiProcessorCount;
    device->primitives = &cuda_primitives;
    device->is_integrated = properties.integrated != 0;
    return nullptr;
}

static __global__ void do_nothing() {}

const char *cuda_probe(void) {
    do_nothing<<<1, BLOCK_SIZE, 0, release_stream>>>();
    cudaError_t error = cudaGetLastError();

    if (error == cudaSuccess)
        error = cudaStreamSynchronize(release_stream);
    return failed(error) && error != cudaErrorMemoryAllocation ? cudaGetErrorString(error)
                                                               : nullptr;
}

size_t cuda_available_memory(void) {
    uint64_t reserved = 0;
    size_t free_memory = 0, total_memory;

    /* In this order, so that what the pool takes meanwhile does not count twice. */
    failed(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    failed(cudaMemGetInfo(&free_memory, &total_memory));
    return reserved + free_memory;
}

CudaStream *cuda_stream_create(void *staging, size_t staging_size) {
    auto *stream = static_cast<CudaStream *>(calloc(1, sizeof(CudaStream)));

    if (!stream)
        return nullptr;
    if (!failed(cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking)) &&
        !failed(cudaMallocHost(&stream->mailbox, MAILBOX_SIZE)) &&
        (stream->counter =
             static_cast<GridCounter *>(cuda_allocate(stream, sizeof(GridCounter)))) &&
        !failed(cudaMemsetAsync(stream->counter, 0, sizeof(GridCounter), stream->handle)) &&
        !failed(cudaHostRegister(staging, staging_size, cudaHostRegisterDefault)))
        return stream;

    if (stream->counter)
        cuda_release(stream, stream->counter);
    if (stream->handle)
        cudaStreamDestroy(stream->handle);
    cudaFreeHost(stream->mailbox);
    free(stream);
    return nullptr;
}

void *cuda_allocate(CudaStream *stream, size_t size) {
    void *memory;
    return failed(cudaMallocAsync(&memory, size + BUFFER_PADDING, stream->handle)) ? nullptr
                                                                                   : memory;
}

void cuda_release(CudaStream *stream, void *memory) {
    failed(cudaFreeAsync(memory, stream ? stream->handle : release_stream));
}

const char *cuda_upload(CudaStream *stream, void *target, const void *source, size_t size) {
    cudaError_t error =
        cudaMemcpyAsync(target, source, size, cudaMemcpyHostToDevice, stream->handle);
    return failed(error) ? cudaGetErrorString(error) : nullptr;
}

void *cuda_pin(void *memory, size_t size) {
    void *address;

    if (failed(cudaHostRegister(memory, size, cudaHostRegisterMapped)))
        return nullptr;
    if (!failed(cudaHostGetDevicePointer(&address, memory, 0)))
        return address;
    cuda_unpin(memory);
    return nullptr;
}

void cuda_unpin(void *memory) {
    failed(cudaHostUnregister(memory));
}

void cuda_trim(size_t keep) {
    failed(cudaStreamSynchronize(release_stream));
    failed(cudaMemPoolTrimTo(pool, keep));
}

const char *cuda_finish(CudaStream *stream) {
    cudaError_t error = cudaStreamSynchronize(stream->handle);
    return failed(error) ? cudaGetErrorString(error) : nullptr;
}
