// The part of XDNN's interface that the plug-in uses, declared afresh for the double. Each function
// has the parameter types of the real one, and the overloads on lists of int are left out.

#ifndef KUNLUN_DOUBLE_XDNN_H
#define KUNLUN_DOUBLE_XDNN_H

#include <xpu/runtime.h>

#include <vector>

#pragma GCC visibility push(default)

struct float16 {
    unsigned short bits;

    float16() = default;
    float16(float real);
    operator float() const;
};

namespace baidu::xpu::api {

struct Context {
    XPUStream queue = nullptr;

    void set_stream(XPUStream given, bool = false) {
        queue = given;
    }
};

Context *create_context();
void destroy_context(Context *);

using Sizes = const std::vector<int64_t> &;

#define DOUBLE_FUNCTION(name, ...) template <typename T> int name(Context *, __VA_ARGS__)
#define DOUBLE_MAP(name, ...) DOUBLE_FUNCTION(name, const T *, T *, int64_t, ##__VA_ARGS__)
#define DOUBLE_ACTIVATION(name, ...) DOUBLE_MAP(name, ##__VA_ARGS__, const float *, float *)
#define DOUBLE_BINARY(name, R) DOUBLE_FUNCTION(name, const T *, const T *, R *, Sizes, Sizes)
#define DOUBLE_SHAPED(name) DOUBLE_FUNCTION(name, const T *, T *, Sizes, Sizes)
#define DOUBLE_PLANE int64_t, int64_t, int64_t, int64_t
#define DOUBLE_VOLUME DOUBLE_PLANE, int64_t

DOUBLE_MAP(abs);
DOUBLE_MAP(log);
DOUBLE_MAP(erf);
DOUBLE_MAP(sin);
DOUBLE_MAP(cos);
DOUBLE_MAP(tan);
DOUBLE_MAP(arcsin);
DOUBLE_MAP(arccos);
DOUBLE_MAP(arctan);
DOUBLE_MAP(sinh);
DOUBLE_MAP(cosh);
DOUBLE_MAP(asinh);
DOUBLE_MAP(acosh);
DOUBLE_MAP(atanh);
DOUBLE_MAP(scale, bool, float, float);
DOUBLE_MAP(clip, T, T);
DOUBLE_ACTIVATION(relu);
DOUBLE_ACTIVATION(sigmoid);
DOUBLE_ACTIVATION(tanh);
DOUBLE_ACTIVATION(gelu);
DOUBLE_ACTIVATION(approximate_gelu);
DOUBLE_ACTIVATION(swish);
DOUBLE_ACTIVATION(hard_swish);
DOUBLE_ACTIVATION(leaky_relu, float);
DOUBLE_BINARY(broadcast_add, T);
DOUBLE_BINARY(broadcast_sub, T);
DOUBLE_BINARY(broadcast_mul, T);
DOUBLE_BINARY(broadcast_div, T);
DOUBLE_BINARY(broadcast_pow, T);
DOUBLE_BINARY(broadcast_max, T);
DOUBLE_BINARY(broadcast_min, T);
DOUBLE_BINARY(broadcast_equal, bool);
DOUBLE_BINARY(broadcast_less_than, bool);
DOUBLE_BINARY(broadcast_less_equal, bool);
DOUBLE_BINARY(broadcast_greater_than, bool);
DOUBLE_BINARY(broadcast_greater_equal, bool);
DOUBLE_SHAPED(transpose);
DOUBLE_SHAPED(flip);
DOUBLE_SHAPED(broadcast);
DOUBLE_SHAPED(reduce_mean);
DOUBLE_SHAPED(reduce_max);
DOUBLE_FUNCTION(constant, T *, int64_t, T);
DOUBLE_FUNCTION(select, const bool *, const T *, const T *, T *, Sizes, Sizes);
DOUBLE_FUNCTION(strided_copy, const T *, T *, Sizes, Sizes, Sizes, Sizes);
DOUBLE_FUNCTION(softmax, const T *, T *, Sizes, int64_t);
DOUBLE_FUNCTION(batch_norm_infer, const T *, T *, DOUBLE_PLANE, float, const float *, const float *,
                const float *, const float *, bool);
DOUBLE_FUNCTION(avg_pool2d, const T *, T *, DOUBLE_PLANE, Sizes, Sizes, Sizes, bool, bool,
                const float *, float *);
DOUBLE_FUNCTION(avg_pool3d, const T *, T *, DOUBLE_VOLUME, Sizes, Sizes, Sizes, bool, bool,
                const float *, float *);

template <typename T, typename R> int cast(Context *, const T *, R *, int64_t);
template <typename T, typename I>
int gather(Context *, const T *, const I *, T *, Sizes, int64_t, int64_t);
template <typename T, typename P>
int layer_norm(Context *, const T *, T *, int64_t, int64_t, float, const P *, const P *, float *,
               float *, bool);
template <typename T, typename I>
int max_pool2d(Context *, const T *, T *, I *, DOUBLE_PLANE, Sizes, Sizes, Sizes, bool,
               const float *, float *, bool, int64_t);
template <typename T, typename I>
int max_pool3d(Context *, const T *, T *, I *, DOUBLE_VOLUME, Sizes, Sizes, Sizes, bool,
               const float *, float *);
template <typename T, typename W, typename R, typename S>
int conv2d(Context *, const T *, const W *, R *, DOUBLE_PLANE, int64_t, Sizes, Sizes, Sizes, Sizes,
           int64_t, const float *, const float *, float *, bool);
template <typename T, typename W, typename R, typename S>
int conv3d(Context *, const T *, const W *, R *, DOUBLE_VOLUME, int64_t, Sizes, Sizes, Sizes, Sizes,
           int64_t, const float *, const float *, float *, bool);
template <typename T, typename W, typename R, typename S, int>
int fc_batched(Context *, int64_t, bool, bool, int64_t, int64_t, int64_t, float, const T *, int64_t,
               const W *, int64_t, float, R *, int64_t, const float *, const float *);

} // namespace baidu::xpu::api

#pragma GCC visibility pop

#endif
