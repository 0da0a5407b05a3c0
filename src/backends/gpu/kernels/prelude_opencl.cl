// The language of the GPU kernels, as OpenCL spells it. prelude_cuda.cl has the same names.
//
// A kernel keeps to what OpenCL C 1.2 and CUDA C++ share: no double, no arithmetic on halves, no
// vector literals or swizzles, and no assumption about warps. Its last argument is a structure of
// ints and floats, declared in a header that its host code includes too.
//
//     KERNEL(scale, 64)(BUFFER(x), BUFFER(y), scale_sizes sizes) {
//         OPEN(const real, x);
//         OPEN(real, y);
//         int i = GROUP_ID * 64 + LOCAL_ID;
//         if (i < sizes.count) {
//             store(y, i, load(x, i) * sizes.factor);
//         }
//     }

#define KERNEL(name, group_size)                                                                   \
    __kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void name

// Where PoCL 3.1 leaves a call that is given local memory, all groups end up sharing that memory.
#define FUNCTION static inline __attribute__((always_inline))

// A kernel that should keep to so few registers that a unit can hold this many of its groups.
#define RESIDENT_KERNEL(name, group_size, groups) KERNEL(name, group_size)

#define GLOBAL __global // Of what a pointer points at,
#define LOCAL __local   // and likewise for a group's own memory.

// Declares a group's own memory, at the top of a kernel.
#define SHARED __local __attribute__((aligned(16)))

// An argument, and the pointer that it stands for.
#define BUFFER(name) __global char *name##_buffer, long name##_offset
#define OPEN(type, name) __global type *name = (__global type *)(name##_buffer + name##_offset)

#define GROUP_ID ((int)get_group_id(0))
#define LOCAL_ID ((int)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

// A float4 has the members x, y, z and w, and + - * / with another or with a float.
#define make_float4(x, y, z, w) ((float4)(x, y, z, w))

// A product that no compiler fuses with an addition that follows.
FUNCTION float rounded_product(float x, float y) {
#pragma OPENCL FP_CONTRACT OFF
    return x * y;
}

// The bits of a float16, which are only stored. Both round to the nearest.
typedef ushort half_bits;

FUNCTION float half_to_float(half_bits bits) {
    return vload_half(0, (const half *)&bits);
}

FUNCTION half_bits float_to_half(float value) {
    half_bits bits;
    vstore_half(value, 0, (half *)&bits);
    return bits;
}

// `real` is how tensors hold floats: as float16 in the variant f16, and otherwise as float32. The
// functions for four at once need an address that is a multiple of four elements.
#ifdef VARIANT_f16
typedef half_bits real;
#define load(p, i) vload_half(0, (const __global half *)((p) + (i)))
#define load4(p, i) vloada_half4(0, (const __global half *)((p) + (i)))
#define store(p, i, value) vstore_half((float)(value), 0, (__global half *)((p) + (i)))
#define store4(p, i, values) vstorea_half4(values, 0, (__global half *)((p) + (i)))
#else
typedef float real;
#define load(p, i) ((p)[i])
#define load4(p, i) (*(const __global float4 *)((p) + (i)))
#define store(p, i, value) ((p)[i] = (value))
#define store4(p, i, values) (*(__global float4 *)((p) + (i)) = (values))
#endif
