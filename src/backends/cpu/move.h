// Copies between views, for kernels that need an operand laid out differently.

#ifndef LNR_BACKENDS_CPU_MOVE_H
#define LNR_BACKENDS_CPU_MOVE_H

#include "backends/cpu/work.h"

// Like `lnr_view_copy`, on the call's threads, and with transpositions done in vectors.
void lnr_cpu_copy(const lnr_call *call, const lnr_view *to, const lnr_view *from);

// Fills `size` bytes with copies of a pattern that is no longer, and that may lie at their start.
void lnr_repeat(void *to, int64_t size, const void *pattern, int64_t pattern_size);

void lnr_fill(void *to, const void *element, int64_t count, int64_t size);

// The `resize` of a kernel whose work is to write each byte of output 0 once.
lnr_status *lnr_resize_copy(lnr_call *call);

#endif
