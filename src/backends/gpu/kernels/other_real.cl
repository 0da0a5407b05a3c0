// Reads and writes an operand that may have the other of float32 and float16 than `real` is.

#ifndef LNR_BACKENDS_GPU_KERNELS_OTHER_REAL_CL
#define LNR_BACKENDS_GPU_KERNELS_OTHER_REAL_CL

FUNCTION float load_either(const GLOBAL real *p, int i, bool is_other) {
#ifdef VARIANT_f16
    return is_other ? ((const GLOBAL float *)p)[i] : load(p, i);
#else
    return is_other ? half_to_float(((const GLOBAL half_bits *)p)[i]) : load(p, i);
#endif
}

FUNCTION void store_other(GLOBAL real *p, int i, float value) {
#ifdef VARIANT_f16
    ((GLOBAL float *)p)[i] = value;
#else
    ((GLOBAL half_bits *)p)[i] = float_to_half(value);
#endif
}

#endif
