/* cudaDeviceProp and the device's attributes, which give the same facts in two ways. */
#include <string.h>

#include "simulator/api/api.h"

enum { LAST_ATTRIBUTE = 147, RESERVED_SHARED_ATTRIBUTE = 111 };
enum { SIZE_IN_12 = 1032, SIZE_IN_13 = 1008 };
enum { WIDE = 1, ONLY_IN_12 = 2, FROM_DEVICE = 4 };

typedef struct {
    char name[256], uuid[16], luid[8];
    unsigned node_mask;
    size_t total_memory;
} PropertiesStart;

typedef struct {
    int attribute;
    int value; /* a GpuValue, with FROM_DEVICE */
    unsigned flags;
} Property;

/*
 * The rest of cudaDeviceProp, in order. Each field is an int, or a size_t if it is WIDE. The
 * values are a T4's, with 0 for the features that are refused. An attribute not listed is 0.
 */
/* clang-format off */
#define FIXED(attribute, value) {attribute, value, 0}
#define DEVICE(attribute, value) {attribute, value, FROM_DEVICE}
static const Property properties[] = {
    {8, GPU_SHARED_PER_BLOCK, FROM_DEVICE | WIDE},
    DEVICE(12, GPU_REGISTERS_PER_BLOCK), DEVICE(10, GPU_WARP_SIZE),
    {11, INT32_MAX, WIDE},                                    /* memPitch */
    DEVICE(1, GPU_THREADS_PER_BLOCK),
    DEVICE(2, GPU_BLOCK_X), DEVICE(3, GPU_BLOCK_Y), DEVICE(4, GPU_BLOCK_Z),
    DEVICE(5, GPU_GRID_X), DEVICE(6, GPU_GRID_Y), DEVICE(7, GPU_GRID_Z),
    {13, 1590000, ONLY_IN_12},                                /* clockRate */
    {9, GPU_CONSTANT_MEMORY, FROM_DEVICE | WIDE},
    DEVICE(75, GPU_MAJOR), DEVICE(76, GPU_MINOR),
    {14, 512, WIDE}, {51, 32, WIDE},                          /* texture alignments */
    {15, 1, ONLY_IN_12},                                      /* deviceOverlap */
    DEVICE(16, GPU_MULTIPROCESSORS),
    {17, 0, ONLY_IN_12},                                      /* kernelExecTimeoutEnabled */
    FIXED(18, 0), FIXED(19, 1),                               /* integrated, canMapHostMemory */
    {20, GPU_COMPUTE_MODE, FROM_DEVICE | ONLY_IN_12},
    FIXED(21, 131072), FIXED(77, 32768),                      /* maxTexture1D, Mipmap */
    {69, 1 << 28, ONLY_IN_12},                                /* maxTexture1DLinear */
    FIXED(22, 131072), FIXED(23, 65536),                      /* maxTexture2D */
    FIXED(73, 32768), FIXED(74, 32768),                       /* maxTexture2DMipmap */
    FIXED(70, 131072), FIXED(71, 65000), FIXED(72, 2097120),  /* maxTexture2DLinear */
    FIXED(45, 32768), FIXED(46, 32768),                       /* maxTexture2DGather */
    FIXED(24, 16384), FIXED(25, 16384), FIXED(26, 16384),     /* maxTexture3D */
    FIXED(47, 8192), FIXED(48, 8192), FIXED(49, 32768),       /* maxTexture3DAlt */
    FIXED(52, 32768),                                         /* maxTextureCubemap */
    FIXED(42, 32768), FIXED(43, 2048),                        /* maxTexture1DLayered */
    FIXED(27, 32768), FIXED(28, 32768), FIXED(29, 2048),      /* maxTexture2DLayered */
    FIXED(53, 32768), FIXED(54, 2046),                        /* maxTextureCubemapLayered */
    FIXED(55, 32768), FIXED(56, 131072), FIXED(57, 65536),    /* maxSurface1D, 2D */
    FIXED(58, 16384), FIXED(59, 16384), FIXED(60, 16384),     /* maxSurface3D */
    FIXED(61, 32768), FIXED(62, 2048),                        /* maxSurface1DLayered */
    FIXED(63, 32768), FIXED(64, 32768), FIXED(65, 2048),      /* maxSurface2DLayered */
    FIXED(66, 32768), FIXED(67, 32768), FIXED(68, 2046),      /* maxSurfaceCubemap, Layered */
    {30, 512, WIDE},                                          /* surfaceAlignment */
    FIXED(31, 1), FIXED(32, 0),                               /* concurrentKernels, ECCEnabled */
    FIXED(33, 0), FIXED(34, 0), FIXED(50, 0), FIXED(35, 0),   /* PCI ids, tccDriver */
    FIXED(40, 3), FIXED(41, 1),                               /* asyncEngineCount, unified */
    {36, GPU_MEMORY_KHZ, FROM_DEVICE | ONLY_IN_12},
    DEVICE(37, GPU_BUS_BITS), DEVICE(38, GPU_L2_SIZE),
    FIXED(108, 0),                                            /* persistingL2CacheMaxSize */
    DEVICE(39, GPU_THREADS_PER_MULTIPROCESSOR),
    FIXED(78, 1), FIXED(79, 1), FIXED(80, 1),                 /* stream priorities, L1 caches */
    {81, GPU_SHARED_PER_MULTIPROCESSOR, FROM_DEVICE | WIDE},
    DEVICE(82, GPU_REGISTERS_PER_BLOCK),                      /* regsPerMultiprocessor */
    FIXED(83, 1),                                             /* managedMemory */
    FIXED(84, 0), FIXED(85, 0), FIXED(86, 0),                 /* several GPUs, host atomics */
    {87, 32, ONLY_IN_12},                                     /* singleToDoublePrecision... */
    DEVICE(88, GPU_READS_HOST_MEMORY),
    FIXED(89, 1), FIXED(90, 1),                               /* concurrent access, preemption */
    FIXED(91, 1), FIXED(95, 1),                               /* host pointers, cooperative */
    {96, 0, ONLY_IN_12},                                      /* cooperativeMultiDeviceLaunch */
    {97, GPU_SHARED_PER_BLOCK_OPTIN, FROM_DEVICE | WIDE},
    FIXED(100, 0), FIXED(101, 0),                             /* host page tables, direct access */
    DEVICE(106, GPU_BLOCKS_PER_MULTIPROCESSOR),
    FIXED(109, 0),                                            /* accessPolicyMaxWindowSize */
    {RESERVED_SHARED_ATTRIBUTE, RESERVED_SHARED, WIDE},
    FIXED(99, 1), FIXED(112, 0), FIXED(113, 1),               /* registering, sparse arrays */
    FIXED(114, 0), FIXED(115, 1),                             /* semaphores, memory pools */
};
/* clang-format on */

static int value_of(const Property *property)
{
    if (property->attribute == RESERVED_SHARED_ATTRIBUTE && device_architecture() < 80)
        return 0;
    return (property->flags & FROM_DEVICE) != 0 ? (int)device_value((GpuValue)property->value)
                                                : property->value;
}

static Error get_attribute(int *value, int attribute, int device)
{
    RETURN_IF_FAILED(device_check(device));
    if (attribute < 1 || attribute > LAST_ATTRIBUTE)
        return cudaErrorInvalidValue;
    for (size_t i = 0; i < COUNT(properties); i++)
        if (properties[i].attribute == attribute)
            return ANSWER(value, value_of(&properties[i]));
    return ANSWER(value, 0);
}

static Error get_properties(char *answer, int device, int version)
{
    if (answer == NULL)
        return cudaErrorInvalidValue;
    RETURN_IF_FAILED(device_check(device));
    PropertiesStart start = {SIMULATED_DEVICE_NAME, "cucell-cpu-uuid",
                             .total_memory = (size_t)device_value(GPU_TOTAL_MEMORY)};
    memset(answer, 0, version < 13 ? SIZE_IN_12 : SIZE_IN_13);
    memcpy(answer, &start, sizeof start);
    size_t offset = sizeof start;
    for (const Property *property = properties; property < properties + COUNT(properties);
         property++) {
        if ((property->flags & ONLY_IN_12) != 0 && version >= 13)
            continue;
        size_t size = (property->flags & WIDE) != 0 ? sizeof(size_t) : sizeof(int);
        int64_t value = value_of(property);
        offset = (offset + size - 1) / size * size;
        memcpy(answer + offset, &value, size);
        offset += size;
    }
    return cudaSuccess;
}

QUERY(cudaDeviceGetAttribute, (int *value, int attribute, int device),
      get_attribute(value, attribute, device));
QUERY(cudaGetDeviceProperties, (char *answer, int device),
      get_properties(answer, device, cuda_version()));
QUERY(cudaGetDeviceProperties_v2, (char *answer, int device), get_properties(answer, device, 12));
