// The language of the GPU kernels, as CUDA and MUSA spell it. prelude_opencl.cl explains the names.
// It includes no header, since the run-time compilers have none.
//
// To see what nvcc makes of a file, with its registers and spills:
//
//     tools/try_nvcc.sh softmax f16 wide

#define KERNEL(name, group_size) extern "C" __global__ void __launch_bounds__(group_size) name
#define RESIDENT_KERNEL(name, group_size, groups)                                                  \
    extern "C" __global__ void __launch_bounds__(group_size, groups) name
#define FUNCTION __device__ __forceinline__

#define GLOBAL
#define LOCAL
#define SHARED __shared__ __attribute__((aligned(16)))

// The host has added the offset.
#define BUFFER(name) char *name##_buffer
#define OPEN(type, name) type *name = (type *)name##_buffer

#define GROUP_ID ((int)blockIdx.x)
#define LOCAL_ID ((int)threadIdx.x)
#define BARRIER() __syncthreads()

// What OpenCL C has built in ----------------------------------------------------------------------

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define restrict __restrict__

// nvcc includes the host's headers unasked, which have some of these.
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
#ifndef FLT_MAX
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#endif
#ifndef INT_MAX
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 0xffffffffu
#define LONG_MAX 0x7fffffffffffffffl
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX 0xfffffffffffffffful
#endif
#define M_PI_F 3.141592654f
#define M_SQRT1_2_F 0.707106781f
#define M_LOG2E_F 1.442695041f
#define M_LN2_F 0.693147181f

template <typename To, typename From> FUNCTION To same_bits(From value) {
    static_assert(sizeof(To) == sizeof(From), "the sizes differ");
    union {
        From from;
        To to;
    } both = {value};
    return both.to;
}

#define as_float(value) same_bits<float>(value)
#define as_int(value) same_bits<int>(value)
#define as_uint(value) same_bits<uint>(value)
#define as_long(value) same_bits<long>(value)
#define as_ulong(value) same_bits<ulong>(value)

template <typename T> FUNCTION T clamp(T value, T low, T high) {
    return min(max(value, low), high);
}

FUNCTION uint mul_hi(uint a, uint b) {
    return __umulhi(a, b);
}

#define atomic_max atomicMax
#define mad fma
#define native_exp __expf

#define FLOAT4_OPERATOR_(op, assign)                                                               \
    FUNCTION float4 operator op(float4 a, float4 b) {                                              \
        return make_float4(a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w);                        \
    }                                                                                              \
    FUNCTION float4 operator op(float4 a, float b) {                                               \
        return a op make_float4(b, b, b, b);                                                       \
    }                                                                                              \
    FUNCTION float4 operator op(float a, float4 b) {                                               \
        return make_float4(a, a, a, a) op b;                                                       \
    }                                                                                              \
    template <typename T> FUNCTION void operator assign(float4 &a, T b) {                          \
        a = a op b;                                                                                \
    }

FLOAT4_OPERATOR_(+, +=)
FLOAT4_OPERATOR_(-, -=)
FLOAT4_OPERATOR_(*, *=)
FLOAT4_OPERATOR_(/, /=)

FUNCTION float4 operator-(float4 a) {
    return make_float4(-a.x, -a.y, -a.z, -a.w);
}

FUNCTION float4 fma(float4 a, float4 b, float4 c) {
    return make_float4(fmaf(a.x, b.x, c.x), fmaf(a.y, b.y, c.y), fmaf(a.z, b.z, c.z),
                       fmaf(a.w, b.w, c.w));
}

FUNCTION float dot(float4 a, float4 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

#define rounded_product __fmul_rn

// Halves ------------------------------------------------------------------------------------------

typedef ushort half_bits;

#ifdef __CUDACC_VER_MAJOR__ // Only NVIDIA's compilers know PTX.

FUNCTION float half_to_float(half_bits bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

FUNCTION half_bits float_to_half(float value) {
    half_bits bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#else

FUNCTION float half_to_float(half_bits bits) {
    uint sign = (uint)(bits & 0x8000) << 16, rest = bits & 0x7fff;
    uint rebias = rest >= 0x7c00 ? 0x70000000 : 0x38000000;
    uint subnormal = as_uint((float)rest * 5.9604644775390625e-8f); // In units of 2^-24.
    return as_float(sign | (rest < 0x400 ? subnormal : (rest << 13) + rebias));
}

FUNCTION half_bits float_to_half(float value) {
    uint sign = as_uint(value) >> 16 & 0x8000, rest = as_uint(value) & 0x7fffffff;
    if (rest >= 0x47800000) {
        return sign | (rest > 0x7f800000 ? 0x7e00 : 0x7c00);
    }
    if (rest < 0x38800000) {
        // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
        return sign | (as_uint(as_float(rest) + 0.5f) - 0x3f000000);
    }
    return sign | (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
}

#endif

#ifdef VARIANT_f16
typedef half_bits real;

FUNCTION float4 widen_halves(ushort4 bits) {
    return make_float4(half_to_float(bits.x), half_to_float(bits.y), half_to_float(bits.z),
                       half_to_float(bits.w));
}

FUNCTION ushort4 narrow_floats(float4 values) {
    return make_ushort4(float_to_half(values.x), float_to_half(values.y), float_to_half(values.z),
                        float_to_half(values.w));
}

#define load(p, i) half_to_float((p)[i])
#define load4(p, i) widen_halves(*(const ushort4 *)((p) + (i)))
#define store(p, i, value) ((p)[i] = float_to_half((float)(value)))
#define store4(p, i, values) (*(ushort4 *)((p) + (i)) = narrow_floats(values))
#else
typedef float real;
#define load(p, i) ((p)[i])
#define load4(p, i) (*(const float4 *)((p) + (i)))
#define store(p, i, value) ((p)[i] = (value))
#define store4(p, i, values) (*(float4 *)((p) + (i)) = (values))
#endif
