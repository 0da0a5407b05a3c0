// The calling thread's floating-point mode: its rounding, its traps and its denormals.

#ifndef LNR_BASE_FLOAT_MODE_H
#define LNR_BASE_FLOAT_MODE_H

#include <stdint.h>

typedef uint64_t lnr_float_mode;

// The engine computes in the standard mode, whatever its caller's is: it rounds to nearest, traps
// nothing and keeps denormals. The other takes denormals as zeros, since many CPUs spend a hundred
// cycles on each.
#if defined(__x86_64__)
enum { LNR_STANDARD_MODE = 0x1f80, LNR_FLUSHING_MODE = 0x9fc0, LNR_MODE_FLAGS = 0x3f };
#else
enum { LNR_STANDARD_MODE = 0, LNR_FLUSHING_MODE = 1 << 24, LNR_MODE_FLAGS = 0 };
#endif

static inline lnr_float_mode lnr_float_mode_get(void) {
    lnr_float_mode mode = LNR_STANDARD_MODE;
#if defined(__x86_64__)
    mode = __builtin_ia32_stmxcsr();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#endif
    return mode;
}

// Returns the mode that was, for the caller to set again. A write is slow, so none is made for the
// flags alone, which only record what has happened.
static inline lnr_float_mode lnr_float_mode_set(lnr_float_mode mode) {
    lnr_float_mode before = lnr_float_mode_get();
    if ((before ^ mode) & ~(lnr_float_mode)LNR_MODE_FLAGS) {
#if defined(__x86_64__)
        __builtin_ia32_ldmxcsr((unsigned)mode);
#elif defined(__aarch64__)
        __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#endif
    }
    return before;
}

#endif
