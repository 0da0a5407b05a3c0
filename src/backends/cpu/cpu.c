// Assembles the CPU back end for this machine.

#include "backends/cpu/cpu.h"

#include "backends/cpu/work.h"
#include "base/system.h"
#include "ukernel/isa.h"

extern const lnr_kernel lnr_cpu_matmul_kernels[];
extern const lnr_kernel lnr_cpu_depthwise_kernels[];
extern const lnr_kernel lnr_cpu_separable_kernels[];
extern const lnr_kernel lnr_cpu_winograd_kernels[];
extern const lnr_kernel lnr_cpu_conv_kernels[];
extern const lnr_kernel lnr_cpu_conv_transpose_kernels[];
extern const lnr_kernel lnr_cpu_byte_depthwise_kernels[];
extern const lnr_kernel lnr_cpu_byte_product_kernels[];
extern const lnr_kernel lnr_cpu_byte_pool_kernels[];
extern const lnr_kernel lnr_cpu_block_product_kernels[];
extern const lnr_kernel lnr_cpu_block_table_kernels[];
extern const lnr_kernel lnr_cpu_pool_kernels[];
extern const lnr_kernel lnr_cpu_recurrent_kernels[];
extern const lnr_kernel lnr_cpu_elementwise_kernels[];
extern const lnr_kernel lnr_cpu_chain_kernels[];
extern const lnr_kernel lnr_cpu_normalize_kernels[];
extern const lnr_kernel lnr_cpu_reduce_kernels[];
extern const lnr_kernel lnr_cpu_search_kernels[];
extern const lnr_kernel lnr_cpu_sample_kernels[];
extern const lnr_kernel lnr_cpu_col2im_kernels[];
extern const lnr_kernel lnr_cpu_quantize_kernels[];
extern const lnr_kernel lnr_cpu_suppress_kernels[];
extern const lnr_kernel lnr_cpu_forest_kernels[];
extern const lnr_kernel lnr_cpu_channel_norm_kernels[];
extern const lnr_kernel lnr_cpu_scan_kernels[];
extern const lnr_kernel lnr_cpu_gather_kernels[];
extern const lnr_kernel lnr_cpu_pad_kernels[];
extern const lnr_kernel lnr_cpu_resize_kernels[];
extern const lnr_kernel lnr_cpu_move_kernels[];
extern const lnr_kernel lnr_cpu_category_kernels[];
extern const lnr_kernel lnr_cpu_attention_kernels[];

// The first kernel that takes a node gets it, so the general convolution follows the special ones.
// Winograd's is the very first, so that a list without it is the rest of this one.
// clang-format off
static const lnr_kernel *const families[] = {
    lnr_cpu_winograd_kernels,
    lnr_cpu_matmul_kernels,
    lnr_cpu_depthwise_kernels,
    lnr_cpu_separable_kernels,
    lnr_cpu_conv_kernels,
    lnr_cpu_conv_transpose_kernels,
    lnr_cpu_byte_depthwise_kernels,
    lnr_cpu_byte_product_kernels,
    lnr_cpu_byte_pool_kernels,
    lnr_cpu_block_product_kernels,
    lnr_cpu_block_table_kernels,
    lnr_cpu_pool_kernels,
    lnr_cpu_recurrent_kernels,
    lnr_cpu_elementwise_kernels,
    lnr_cpu_chain_kernels,
    lnr_cpu_normalize_kernels,
    lnr_cpu_reduce_kernels,
    lnr_cpu_search_kernels,
    lnr_cpu_sample_kernels,
    lnr_cpu_col2im_kernels,
    lnr_cpu_quantize_kernels,
    lnr_cpu_suppress_kernels,
    lnr_cpu_forest_kernels,
    lnr_cpu_channel_norm_kernels,
    lnr_cpu_scan_kernels,
    lnr_cpu_gather_kernels,
    lnr_cpu_pad_kernels,
    lnr_cpu_resize_kernels,
    lnr_cpu_move_kernels,
    lnr_cpu_category_kernels,
    lnr_cpu_attention_kernels,
    NULL,
};
// clang-format on

lnr_status *lnr_cpu_backend_create(lnr_arena *arena, bool uses_winograd,
                                   const lnr_backend **backend, const char **isa) {
    lnr_cpu *cpu = LNR_ARENA_NEW(arena, lnr_cpu, 1);
    if (!cpu) {
        return lnr_out_of_memory();
    }
    const lnr_isa *set = NULL;
    LNR_TRY(lnr_isa_choose(&set));
    cpu->ukernels = set->floats;
    cpu->narrow = set->narrow;
    cpu->backend = (lnr_backend){"cpu", uses_winograd ? families : families + 1};
    cpu->cache_size = lnr_level2_cache_size();
    *backend = &cpu->backend;
    *isa = set->name;
    return NULL;
}
