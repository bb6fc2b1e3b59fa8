#include "assist/builtins.h"

#include "base/text.h"

#define ATOMIC(what) what " in one indivisible step, and returns the old value."
#define SHUFFLE(from) "Returns `var` from " from ". Every lane in `mask` must make the call."

static const Builtin builtins[] = {
    {"threadIdx", "uint3 threadIdx", "This thread's index within its block, in x, y and z."},
    {"blockIdx", "uint3 blockIdx", "This block's index within the grid, in x, y and z."},
    {"blockDim", "dim3 blockDim", "The number of threads in a block, in x, y and z."},
    {"gridDim", "dim3 gridDim", "The number of blocks in the grid, in x, y and z."},
    {"warpSize", "int warpSize", "The number of threads in a warp: 32."},
    {"dim3", "dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)",
     "The size of a grid or a block."},
    {"<<<",
     "kernel<<<dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0>>>(...)",
     "Launches `grid` blocks of `block` threads each, and returns without waiting for them. "
     "`shared_bytes` is the size of each block's extern __shared__ array."},
    {"__global__", "__global__ void kernel(...)",
     "Marks a kernel: it runs on the GPU, and is launched with kernel<<<grid, block>>>(...)."},
    {"__device__", "__device__",
     "Marks a function that GPU code calls, or a variable in the GPU's global memory."},
    {"__host__", "__host__",
     "Marks a function that runs on the CPU. With __device__, it is compiled for both."},
    {"__shared__", "__shared__",
     "Puts a variable in fast on-chip memory, with one copy for each block."},
    {"__constant__", "__constant__",
     "Puts a variable in cached memory that kernels only read. Fill it with cudaMemcpyToSymbol."},
    {"__managed__", "__managed__", "Marks a variable that both host and device code can use."},
    {"__restrict__", "__restrict__",
     "Promises that what this pointer reaches is reached through no other pointer."},
    {"__forceinline__", "__forceinline__", "Makes the compiler inline a function."},
    {"__noinline__", "__noinline__", "Asks the compiler not to inline a function."},
    {"__launch_bounds__", "__launch_bounds__(max_threads_per_block, min_blocks_per_multiprocessor)",
     "Limits a kernel's registers so that blocks of this size fit. The second value is optional."},
    {"__syncthreads", NULL,
     "Waits until every thread of the block gets here, and makes their earlier writes visible to "
     "the block. All of them must reach the same call."},
    {"__syncwarp", NULL,
     "Waits until the warp's lanes in `mask` get here, and orders their memory accesses."},
    {"__threadfence", NULL,
     "Makes other threads of the device see this thread's earlier writes before its later ones. It "
     "waits for no other thread."},
    {"__activemask", NULL, "Returns a bit for each lane of the warp that is active now."},
    {"__ballot_sync", NULL, "Returns a bit for each lane in `mask` whose predicate is not zero."},
    {"__all_sync", NULL, "Whether the predicate holds in every lane in `mask`."},
    {"__any_sync", NULL, "Whether the predicate holds in any lane in `mask`."},
    {"__shfl_sync", NULL, SHUFFLE("lane `srcLane`")},
    {"__shfl_up_sync", NULL, SHUFFLE("the lane whose number is `delta` lower")},
    {"__shfl_down_sync", NULL, SHUFFLE("the lane whose number is `delta` higher")},
    {"__shfl_xor_sync", NULL, SHUFFLE("the lane whose number is this one's XOR `laneMask`")},
    {"__ldg", NULL, "Loads a value through the read-only data cache."},
    {"atomicAdd", NULL, ATOMIC("Adds `val` to *address")},
    {"atomicSub", NULL, ATOMIC("Subtracts `val` from *address")},
    {"atomicExch", NULL, ATOMIC("Stores `val` in *address")},
    {"atomicMin", NULL, ATOMIC("Stores the smaller of `val` and *address")},
    {"atomicMax", NULL, ATOMIC("Stores the larger of `val` and *address")},
    {"atomicInc", NULL, ATOMIC("Counts *address up, wrapping to 0 after `val`,")},
    {"atomicDec", NULL, ATOMIC("Counts *address down, wrapping to `val` after 0,")},
    {"atomicAnd", NULL, ATOMIC("ANDs `val` into *address")},
    {"atomicOr", NULL, ATOMIC("ORs `val` into *address")},
    {"atomicXor", NULL, ATOMIC("XORs `val` into *address")},
    {"atomicCAS", NULL, ATOMIC("Stores `val` if *address equals `compare`,")},
    {"printf", "int printf(const char *format, ...)",
     "Prints formatted text. A kernel's output appears when the host next waits for the GPU."},
};

static const char *const keywords[] = {
    "alignas",       "auto",        "bool",      "break",     "case",
    "char",          "class",       "const",     "constexpr", "continue",
    "default",       "delete",      "double",    "else",      "enum",
    "extern",        "false",       "float",     "for",       "inline",
    "int",           "long",        "namespace", "nullptr",   "reinterpret_cast",
    "return",        "short",       "size_t",    "sizeof",    "static",
    "static_assert", "static_cast", "struct",    "switch",    "template",
    "true",          "typedef",     "typename",  "unsigned",  "using",
    "void",          "volatile",    "while",
};

void builtins_complete(const char *prefix, GPtrArray *matches)
{
    for (gsize i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (g_str_has_prefix(builtins[i].name, prefix))
            words_add(matches, builtins[i].name);
    for (gsize i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (g_str_has_prefix(keywords[i], prefix))
            words_add(matches, keywords[i]);
}

const Builtin *builtin_find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(builtins); i++)
        if (g_str_equal(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}
