// Makes each primitive one call of XDNN's.
//
// XDNN's headers give signatures and no prose. Two conventions that those leave open are as
// PaddlePaddle's kernels have them: the padding lists the start and the end of each axis in turn,
// and where an image has its channels last, so do the weights.

#include <xpu/xdnn.h>

#include <type_traits>
#include <vector>

#include "xdnn.h"

namespace {

namespace api = baidu::xpu::api;
using list = std::vector<int64_t>;

template <typename T> using passed = std::conditional_t<std::is_same_v<T, list>, const list &, T>;

struct request {
    api::Context *context;
    const char **name;

    // The arguments must have exactly the parameters' types, which also picks among overloads.
    template <typename... T>
    int call(const char *called, int (*function)(api::Context *, passed<T>...), T... arguments) {
        auto *volatile found = function; // It may be null, which the compiler does not know.
        *name = called;
        return !found ? XDNN_IS_ABSENT : context ? found(context, arguments...) : 0;
    }
};

#define TYPES(...) <__VA_ARGS__>
#define CALL_AS(function, types, ...) to.call(#function, api::function TYPES types, __VA_ARGS__)
#define CALL(function, ...) CALL_AS(function, (T), __VA_ARGS__)

// XDNN can be told the largest magnitude of a call's input, and can find that of its output.
constexpr const float *no_bound = nullptr;
constexpr float *no_new_bound = nullptr;

list sizes(const tensor &x) {
    return list(x.dims.sizes, x.dims.sizes + x.dims.rank);
}

list strides(const tensor &x) {
    return list(x.strides, x.strides + x.dims.rank);
}

template <typename T> int call_windowed(request to, const step &s, const T *x, const T *w, T *y) {
    list kernel, stride, dilation, pad;
    for (int axis = 0; axis < s.axis_count; axis++) {
        const lnr_window_axis &one = s.windows[axis];
        kernel.push_back(one.kernel);
        stride.push_back(one.stride);
        dilation.push_back(one.dilation);
        pad.insert(pad.end(), {one.pad_begin, one.pad_end});
    }
    const int64_t *in = s.x[0].dims.sizes, n = in[0], c = in[s.axis_count + 1];
    const int64_t filters = s.y.dims.sizes[s.axis_count + 1];
    int *no_indices = nullptr;
    if (s.axis_count == 3) {
        return s.what == CONV ? CALL_AS(conv3d, (T, T, T, T), x, w, y, n, c, in[1], in[2], in[3],
                                        filters, kernel, stride, pad, dilation, s.groups, no_bound,
                                        no_bound, no_new_bound, false)
               : s.what == MAX_POOL
                   ? CALL_AS(max_pool3d, (T, int), x, y, no_indices, n, c, in[1], in[2], in[3],
                             kernel, stride, pad, false, no_bound, no_new_bound)
                   : CALL(avg_pool3d, x, y, n, c, in[1], in[2], in[3], kernel, stride, pad,
                          s.counts_padding, false, no_bound, no_new_bound);
    }
    return s.what == CONV
               ? CALL_AS(conv2d, (T, T, T, T), x, w, y, n, c, in[1], in[2], filters, kernel, stride,
                         pad, dilation, s.groups, no_bound, no_bound, no_new_bound, false)
           : s.what == MAX_POOL
               ? CALL_AS(max_pool2d, (T, int), x, y, no_indices, n, c, in[1], in[2], kernel, stride,
                         pad, false, no_bound, no_new_bound, true, int64_t{-1})
               : CALL(avg_pool2d, x, y, n, c, in[1], in[2], kernel, stride, pad, s.counts_padding,
                      false, no_bound, no_new_bound);
}

// T is the type of the operands that are not bools.
template <typename T> int call_typed(request to, const step &s, const addresses &at) {
    using other = std::conditional_t<std::is_same_v<T, float>, float16, float>;
    const T *x = static_cast<T *>(at.x[0]), *b = static_cast<T *>(at.x[1]);
    T *y = static_cast<T *>(at.y);
    const int64_t *out = s.y.dims.sizes, one = 1;
    auto floats = [&](int index) { return static_cast<float *>(at.x[index]); };
    auto vector = [&](int index) { return static_cast<const float *>(at.x[index]); };

#define MAP(what, function, ...)                                                                   \
    case what:                                                                                     \
        return CALL(function, x, y, out[0], ##__VA_ARGS__)
#define ACTIVATION(what, function, ...) MAP(what, function, ##__VA_ARGS__, no_bound, no_new_bound)
#define BINARY(what, function, type)                                                               \
    case what:                                                                                     \
        return CALL(function, x, b, static_cast<type *>(at.y), sizes(s.x[0]), sizes(s.x[1]))

    switch (s.what) {
        MAP(ABS, abs);
        MAP(LOG, log);
        MAP(ERF, erf);
        MAP(SIN, sin);
        MAP(COS, cos);
        MAP(TAN, tan);
        MAP(ASIN, arcsin);
        MAP(ACOS, arccos);
        MAP(ATAN, arctan);
        MAP(SINH, sinh);
        MAP(COSH, cosh);
        MAP(ASINH, asinh);
        MAP(ACOSH, acosh);
        MAP(ATANH, atanh);
        MAP(AFFINE, scale, true, s.alpha, s.beta);
        MAP(CLIP, clip, T(s.alpha), T(s.beta));
        ACTIVATION(RELU, relu);
        ACTIVATION(SIGMOID, sigmoid);
        ACTIVATION(TANH, tanh);
        ACTIVATION(GELU, gelu);
        ACTIVATION(GELU_TANH, approximate_gelu);
        ACTIVATION(SILU, swish);
        ACTIVATION(HARD_SWISH, hard_swish);
        ACTIVATION(LEAKY_RELU, leaky_relu, s.alpha);
        BINARY(ADD, broadcast_add, T);
        BINARY(SUB, broadcast_sub, T);
        BINARY(MUL, broadcast_mul, T);
        BINARY(DIV, broadcast_div, T);
        BINARY(POW, broadcast_pow, T);
        BINARY(MAX, broadcast_max, T);
        BINARY(MIN, broadcast_min, T);
        BINARY(EQUAL, broadcast_equal, bool);
        BINARY(LESS, broadcast_less_than, bool);
        BINARY(LESS_OR_EQUAL, broadcast_less_equal, bool);
        BINARY(GREATER, broadcast_greater_than, bool);
        BINARY(GREATER_OR_EQUAL, broadcast_greater_equal, bool);
    case CAST:
        return CALL_AS(cast, (T, other), x, static_cast<other *>(at.y), out[0]);
    case FILL:
        return CALL(constant, y, out[0], T(s.alpha));
    case SELECT:
        return CALL(select, static_cast<const bool *>(at.x[0]), b, static_cast<const T *>(at.x[2]),
                    y, sizes(s.y), sizes(s.y));
    case COPY:
        return CALL(strided_copy, x, y, sizes(s.y), sizes(s.y), strides(s.x[0]), strides(s.y));
    case TRANSPOSE:
        return CALL(transpose, x, y, sizes(s.x[0]), list(s.axes, s.axes + s.axis_count));
    case FLIP:
        return CALL(flip, x, y, sizes(s.y), list(s.axes, s.axes + s.axis_count));
    case EXPAND:
        return CALL(broadcast, x, y, sizes(s.x[0]), sizes(s.y));
    case GATHER:
        return CALL_AS(gather, (T, int), x, static_cast<const int *>(at.x[1]), y, sizes(s.x[0]),
                       out[1], one);
    case SOFTMAX:
        return CALL(softmax, x, y, sizes(s.y), one);
    case REDUCE_MEAN:
        return CALL(reduce_mean, x, y, sizes(s.x[0]), list{1});
    case REDUCE_MAX:
        return CALL(reduce_max, x, y, sizes(s.x[0]), list{1});
    case BATCH_NORM:
        return CALL(batch_norm_infer, x, y, out[0], out[1], one, one, s.alpha, vector(1), vector(2),
                    vector(3), vector(4), true);
    case LAYER_NORM:
        return CALL_AS(layer_norm, (T, float), x, y, out[0], out[1], s.alpha, vector(1), vector(2),
                       floats(3), floats(4), false);
    case PRODUCT: {
        const int64_t m = out[1], n = out[2], k = s.x[0].dims.sizes[2 - s.transposes[0]];
        return CALL_AS(fc_batched, (T, T, T, T, 0), out[0], s.transposes[0], s.transposes[1], m, n,
                       k, s.alpha, x, m * k, b, k * n, 0.0F, y, m * n, no_bound, no_bound);
    }
    case CONV:
    case MAX_POOL:
    case AVERAGE_POOL:
        return call_windowed(to, s, x, b, y);
    default: // LINEAR: the headers do not say what the numbers of the coordinate modes mean.
        return XDNN_IS_ABSENT;
    }
}

} // namespace

int xdnn_call(void *context, const step *call, const addresses *at, const char **name) try {
    request to = {static_cast<api::Context *>(context), name};
    lnr_dtype dtype = call->what == FILL || call->what == SELECT ? call->y.dtype : call->x[0].dtype;
    if (dtype == LNR_BOOL) { // As bytes, which libraries are surer to have.
        return CALL_AS(broadcast, (int8_t), static_cast<const int8_t *>(at->x[0]),
                       static_cast<int8_t *>(at->y), sizes(call->x[0]), sizes(call->y));
    }
    return dtype == LNR_FLOAT16 ? call_typed<float16>(to, *call, *at)
                                : call_typed<float>(to, *call, *at);
} catch (...) {
    return XDNN_THREW;
}

void *xdnn_create_context(void *stream) try {
    api::Context *context = api::create_context();
    if (context) {
        context->set_stream(stream);
    }
    return context;
} catch (...) {
    return nullptr;
}

void xdnn_destroy_context(void *context) {
    api::destroy_context(static_cast<api::Context *>(context));
}
