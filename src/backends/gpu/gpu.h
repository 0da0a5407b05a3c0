// What the GPU kernels' host code is written against. One set of kernels serves OpenCL, CUDA and
// MUSA, each of which is a plug-in that is built in. kernels/prelude_opencl.cl gives the language.
//
// A kernel's `resize` plans its launches, which compiles what they need, and its `run` issues them:
//
//     LNR_TRY(lnr_gpu_plan(task, &plan->launch, "softmax", variants, "softmax_rows", groups, 64));
//     ...
//     return LNR_GPU_LAUNCH(task, &plan->launch, &plan->sizes, x->memory, y->memory);

#ifndef LNR_BACKENDS_GPU_GPU_H
#define LNR_BACKENDS_GPU_GPU_H

#include "backends/operand.h"

// The most work-items in a group. Every device allows this many, and 32 KiB of local memory.
#define LNR_GPU_MAX_GROUP 256

// A task's device. Each API makes this the first member of its own state.
typedef struct lnr_gpu {
    const struct lnr_gpu_api *api;
    struct lnr_gpu_programs *programs; // Those that have been compiled.
    bool is_cpu;                       // It runs a group's work-items as a loop, on one core.
    int units;                         // Its multiprocessors or cores.
} lnr_gpu;

static inline lnr_gpu *lnr_gpu_of(const lnr_task *task) {
    return task->device;
}

// For kernels that serve several operators. These give NULL past the last that this one has.
static inline const lnr_operand *lnr_gpu_input(const lnr_task *task, int index) {
    return index < task->input_count ? task->inputs[index] : NULL;
}

static inline const lnr_operand *lnr_gpu_output(const lnr_task *task, int index) {
    return index < task->output_count ? task->outputs[index] : NULL;
}

// A function of a compiled program, and a row of groups to run it on.
typedef struct lnr_gpu_launch {
    void *function;
    int64_t groups;
    int group_size; // As the function declares it.
} lnr_gpu_launch;

// Plans a launch of a function in kernels/<file>.cl. `variants` is words between spaces, and each
// defines a macro: "f16 wide" gives VARIANT_f16 and VARIANT_wide. It fails if an operand reaches
// 2^31 elements, so a kernel may count them with an int.
//
// A file lists its variants in lines such as "// Variants: f32 f16". Every choice of one word from
// each line, in the order of the lines, is compiled for CUDA when Lanner is built. Other choices
// need a compiler at run time, which OpenCL always has.
LNR_MUST_USE lnr_status *lnr_gpu_plan(const lnr_task *task, lnr_gpu_launch *launch,
                                      const char *file, const char *variants, const char *function,
                                      int64_t groups, int group_size);

// The same for source text that was made at run time, on a device that can compile it. The text may
// include the files in kernels/.
bool lnr_gpu_can_compile(const lnr_task *task);
LNR_MUST_USE lnr_status *lnr_gpu_plan_text(const lnr_task *task, lnr_gpu_launch *launch,
                                           const char *text, const char *function, int64_t groups,
                                           int group_size);

// Gives the function its buffers, and then one structure by value. A buffer may be all zeros, which
// the function sees as NULL. A launch of no groups does nothing.
#define LNR_GPU_MAX_BUFFERS 12
#define LNR_GPU_LAUNCH(task, launch, structure, ...)                                               \
    lnr_gpu_issue(task, launch, LNR_ARRAY_(lnr_memory, __VA_ARGS__),                               \
                  (int)LNR_LENGTH_(lnr_memory, __VA_ARGS__), structure, sizeof *(structure))
LNR_MUST_USE lnr_status *lnr_gpu_issue(const lnr_task *task, const lnr_gpu_launch *launch,
                                       const lnr_memory *buffers, int buffer_count,
                                       const void *structure, size_t structure_size);

// Where a kernel reports bad data, as kernels/fault.h describes. The stream's next wait then fails.
lnr_memory lnr_gpu_faults(const lnr_task *task);

// The variant in which `real` is this type, float32 or float16.
static inline const char *lnr_gpu_real(lnr_dtype dtype) {
    return dtype == LNR_FLOAT16 ? "f16" : "f32";
}

// A `refuse` for the kernels that compute on `real`: input 0 and output 0 must both be one.
const char *lnr_gpu_refuse_unreal(const lnr_task *task);

// The portable kernels' families, for an API's list of them.
// clang-format off
#define LNR_GPU_FAMILIES(F)                                                                        \
    F(lnr_gpu_product_kernels)                                                                     \
    F(lnr_gpu_conv_kernels)                                                                        \
    F(lnr_gpu_pool_kernels)                                                                        \
    F(lnr_gpu_normalize_kernels)                                                                   \
    F(lnr_gpu_reduce_kernels)                                                                      \
    F(lnr_gpu_attention_kernels)                                                                   \
    F(lnr_gpu_elementwise_kernels)                                                                 \
    F(lnr_gpu_gather_kernels)                                                                      \
    F(lnr_gpu_pad_kernels)                                                                         \
    F(lnr_gpu_resize_kernels)                                                                      \
    F(lnr_gpu_generate_kernels)                                                                    \
    F(lnr_gpu_cache_kernels)                                                                       \
    F(lnr_gpu_move_kernels)
// clang-format on

#define LNR_GPU_DECLARE_(family) extern const lnr_device_kernel family[];
#define LNR_GPU_LISTED(family) family,
LNR_GPU_FAMILIES(LNR_GPU_DECLARE_)

#endif
