// A double of XDNN: plain loops, in double precision. It takes only the forms that the plug-in says
// it uses, and lacks some calls for halves, as a real library may.

#include <xpu/xdnn.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "device.h"

// Halves ------------------------------------------------------------------------------------------

float16::float16(float real) {
    float size = std::fabs(real);
    int exponent = size < 0x1p-14F || !std::isfinite(size) ? -14 : std::ilogb(size);
    float units = std::nearbyint(std::ldexp(size, 10 - exponent)) + (exponent + 14) * 1024.0F;
    bits = (std::signbit(real) ? 0x8000 : 0) |
           (std::isnan(real) ? 0x7e00 : int(std::min(units, 31744.0F)));
}

float16::operator float() const {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float size = exponent == 31
                     ? (fraction ? NAN : INFINITY)
                     : std::ldexp(fraction + (exponent ? 1024.0F : 0), std::max(exponent, 1) - 25);
    return bits & 0x8000 ? -size : size;
}

namespace baidu::xpu::api {
namespace {

using list = std::vector<int64_t>;

// One call, whose result may overlap none of its operands.
struct call {
    const char *begin, *end;

    template <typename T> T *result(T *address, int64_t count) {
        begin = on_host(address, count * sizeof(T));
        end = begin + count * sizeof(T);
        return reinterpret_cast<T *>(const_cast<char *>(begin));
    }

    template <typename T> const T *operand(const T *address, int64_t count) {
        const char *start = on_host(address, count * sizeof(T));
        require(start >= end || start + count * sizeof(T) <= begin, "a result overlaps an operand");
        return reinterpret_cast<const T *>(start);
    }
};

#define ENTER(y, count)                                                                            \
    enqueue(context->queue);                                                                       \
    if (is_to_fail(__func__)) {                                                                    \
        return 2;                                                                                  \
    }                                                                                              \
    call it;                                                                                       \
    y = it.result(y, count)

int64_t count_of(Sizes sizes) {
    return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

// Row-major, but 0 along an axis of size 1.
list strides_of(Sizes sizes) {
    list strides(sizes.size());
    for (int64_t axis = sizes.size(), stride = 1; axis--; stride *= sizes[axis]) {
        strides[axis] = sizes[axis] == 1 ? 0 : stride;
    }
    return strides;
}

int64_t offset_of(int64_t index, Sizes sizes, Sizes strides) {
    require(sizes.size() == strides.size() && sizes.size() - 1 < 8, "a rank is wrong");
    int64_t offset = 0;
    for (size_t axis = sizes.size(); axis--; index /= sizes[axis]) {
        offset += index % sizes[axis] * strides[axis];
    }
    return offset;
}

double larger(double a, double b) {
    return a > b || std::isnan(a) ? a : b;
}

struct windows {
    list input, kernel, stride, pad, dilation;

    list output() const {
        list sizes = input;
        for (size_t i = 0; i < sizes.size(); i++) {
            int64_t room =
                input[i] + pad[2 * i] + pad[2 * i + 1] - (kernel[i] - 1) * dilation[i] - 1;
            require(room >= 0 && pad[2 * i] >= 0 && pad[2 * i + 1] >= 0, "a window does not fit");
            sizes[i] = room / stride[i] + 1;
        }
        return sizes;
    }

    // Gives `visit` each tap that lies in the input, and its position there.
    template <typename F> void each_tap(Sizes sizes, int64_t pixel, F visit) const {
        for (int64_t tap = 0, taps = count_of(kernel); tap < taps; tap++) {
            int64_t position = 0, unit = 1, rest = tap, outer = pixel;
            for (size_t i = sizes.size(); position >= 0 && i--; unit *= input[i]) {
                int64_t at =
                    outer % sizes[i] * stride[i] + rest % kernel[i] * dilation[i] - pad[2 * i];
                position = at < 0 || at >= input[i] ? -1 : position + at * unit;
                outer /= sizes[i];
                rest /= kernel[i];
            }
            if (position >= 0) {
                visit(tap, position);
            }
        }
    }
};

template <typename T>
int convolve(call it, const T *x, const T *w, T *y, int64_t n, int64_t c, int64_t filters,
             int64_t groups, const windows &taps) {
    list sizes = taps.output();
    int64_t pixels = count_of(sizes), area = count_of(taps.input), depth = c / groups;
    int64_t filter_size = count_of(taps.kernel) * depth;
    x = it.operand(x, n * area * c);
    w = it.operand(w, filters * filter_size);
    for (int64_t i = 0; i < n * pixels * filters; i++) {
        int64_t filter = i % filters;
        const T *image = x + i / filters / pixels * area * c + filter / (filters / groups) * depth;
        double sum = 0;
        taps.each_tap(sizes, i / filters % pixels, [&](int64_t tap, int64_t position) {
            for (int64_t k = 0; k < depth; k++) {
                sum += double(image[position * c + k]) *
                       double(w[filter * filter_size + tap * depth + k]);
            }
        });
        y[i] = float(sum);
    }
    return 0;
}

enum pooling { LARGEST, MEAN_OF_INPUT, MEAN_OF_WINDOW };

template <typename T>
int pool(call it, const T *x, T *y, int64_t n, int64_t c, pooling kind, const windows &taps) {
    list sizes = taps.output();
    int64_t pixels = count_of(sizes), area = count_of(taps.input);
    x = it.operand(x, n * area * c);
    for (int64_t i = 0; i < n * pixels * c; i++) {
        double sum = 0, largest = -INFINITY, count = 0;
        taps.each_tap(sizes, i / c % pixels, [&](int64_t, int64_t position) {
            double value = x[(i / c / pixels * area + position) * c + i % c];
            sum += value;
            largest = larger(largest, value);
            count++;
        });
        y[i] =
            float(kind == LARGEST ? largest
                                  : sum / (kind == MEAN_OF_INPUT ? count : count_of(taps.kernel)));
    }
    return 0;
}

// Gives `fold` the elements of each line along the middle of three axes, and where that starts.
template <typename T, typename F>
int each_line(call it, const T *x, Sizes sizes, int64_t axis, F fold) {
    require(sizes.size() == 3 && axis == 1, "the axis is not the middle one of three");
    x = it.operand(x, count_of(sizes));
    std::vector<double> line(sizes[1]);
    for (int64_t i = 0; i < sizes[0] * sizes[2]; i++) {
        int64_t start = i / sizes[2] * sizes[1] * sizes[2] + i % sizes[2];
        for (int64_t k = 0; k < sizes[1]; k++) {
            line[k] = x[start + k * sizes[2]];
        }
        fold(line, i, start);
    }
    return 0;
}

double largest_of(const std::vector<double> &line) {
    return std::accumulate(line.begin(), line.end(), double(-INFINITY), larger);
}

double mean_of(const std::vector<double> &line) {
    return std::accumulate(line.begin(), line.end(), 0.0) / line.size();
}

} // namespace

Context *create_context() {
    return is_to_fail(__func__) ? nullptr : new Context;
}

void destroy_context(Context *context) {
    delete context;
}

// Taking their addresses instantiates the templates.
#define KEEP(...) [[gnu::used]] static const auto JOIN(kept, __COUNTER__) = &__VA_ARGS__
#define JOIN(a, b) JOINED(a, b)
#define JOINED(a, b) a##b
#define FOR_BOTH(name, ...)                                                                        \
    KEEP(name<float, ##__VA_ARGS__>);                                                              \
    KEEP(name<float16, ##__VA_ARGS__>)

// Elements ----------------------------------------------------------------------------------------

#define FLOAT_MAP(name, formula, ...)                                                              \
    template <typename T>                                                                          \
    int name(Context *context, const T *x, T *y, int64_t count, ##__VA_ARGS__) {                   \
        ENTER(y, count);                                                                           \
        x = it.operand(x, count);                                                                  \
        std::transform(x, x + count, y, [&](double v) { return float(formula); });                 \
        return 0;                                                                                  \
    }                                                                                              \
    KEEP(name<float>)
#define MAP(name, ...)                                                                             \
    FLOAT_MAP(name, __VA_ARGS__);                                                                  \
    KEEP(name<float16>)
#define ACTIVATION(name, ...) MAP(name, __VA_ARGS__, const float *, float *)

MAP(abs, std::fabs(v));
MAP(log, std::log(v));
MAP(erf, std::erf(v));
MAP(sin, std::sin(v));
MAP(cos, std::cos(v));
MAP(tan, std::tan(v));
MAP(arcsin, std::asin(v));
MAP(arccos, std::acos(v));
MAP(arctan, std::atan(v));
FLOAT_MAP(sinh, std::sinh(v));
FLOAT_MAP(cosh, std::cosh(v));
FLOAT_MAP(asinh, std::asinh(v));
FLOAT_MAP(acosh, std::acosh(v));
FLOAT_MAP(atanh, std::atanh(v));
MAP(scale, adds_last ? v * factor + term : (v + term) * factor, bool adds_last, float factor,
    float term);
MAP(clip, v<low ? double(low) : v> high ? double(high) : v, T low, T high);
ACTIVATION(relu, v < 0 ? 0 : v);
ACTIVATION(leaky_relu, v < 0 ? slope * v : v, float slope);
ACTIVATION(sigmoid, 1 / (1 + std::exp(-v)));
ACTIVATION(tanh, std::tanh(v));
ACTIVATION(gelu, v / 2 * std::erfc(-v / M_SQRT2));
ACTIVATION(approximate_gelu,
           v / 2 * (1 + std::tanh(std::sqrt(M_2_PI) * (v + 0.044715 * v * v * v))));
ACTIVATION(swish, v / (1 + std::exp(-v)));
ACTIVATION(hard_swish, v *std::clamp(v / 6 + 0.5, 0.0, 1.0));

#define BINARY(name, R, formula)                                                                   \
    template <typename T>                                                                          \
    int name(Context *context, const T *x, const T *w, R *y, Sizes of_x, Sizes of_w) {             \
        list sizes = of_x, x_strides = strides_of(of_x), w_strides = strides_of(of_w);             \
        std::transform(sizes.begin(), sizes.end(), of_w.begin(), sizes.begin(), larger);           \
        ENTER(y, count_of(sizes));                                                                 \
        x = it.operand(x, count_of(of_x));                                                         \
        w = it.operand(w, count_of(of_w));                                                         \
        for (int64_t i = count_of(sizes); i--;) {                                                  \
            double a = x[offset_of(i, sizes, x_strides)], b = w[offset_of(i, sizes, w_strides)];   \
            y[i] = float(formula);                                                                 \
        }                                                                                          \
        return 0;                                                                                  \
    }                                                                                              \
    FOR_BOTH(name)

BINARY(broadcast_add, T, a + b);
BINARY(broadcast_sub, T, a - b);
BINARY(broadcast_mul, T, b *a);
BINARY(broadcast_div, T, a / b);
BINARY(broadcast_pow, T, std::pow(a, b));
BINARY(broadcast_max, T, larger(a, b));
BINARY(broadcast_min, T, -larger(-a, -b));
BINARY(broadcast_equal, bool, a == b);
BINARY(broadcast_less_than, bool, a < b);
BINARY(broadcast_less_equal, bool, a <= b);
BINARY(broadcast_greater_than, bool, a > b);
BINARY(broadcast_greater_equal, bool, a >= b);

template <typename T, typename R> int cast(Context *context, const T *x, R *y, int64_t count) {
    ENTER(y, count);
    std::copy_n(it.operand(x, count), count, y);
    return 0;
}
KEEP(cast<float, float16>);
KEEP(cast<float16, float>);

template <typename T> int constant(Context *context, T *y, int64_t count, T value) {
    ENTER(y, count);
    std::fill_n(y, count, value);
    return 0;
}
FOR_BOTH(constant);

template <typename T>
int select(Context *context, const bool *holds, const T *a, const T *b, T *y, Sizes of_holds,
           Sizes sizes) {
    int64_t count = count_of(sizes);
    ENTER(y, count);
    require(of_holds == sizes, "the condition has another shape");
    holds = it.operand(holds, count), a = it.operand(a, count), b = it.operand(b, count);
    for (int64_t i = 0; i < count; i++) {
        y[i] = holds[i] ? a[i] : b[i];
    }
    return 0;
}
FOR_BOTH(select);

// Moves -------------------------------------------------------------------------------------------

template <typename T> static int pick(T *y, const T *x, Sizes sizes, Sizes strides) {
    for (int64_t i = count_of(sizes); i--;) {
        y[i] = x[offset_of(i, sizes, strides)];
    }
    return 0;
}

template <typename T>
int strided_copy(Context *context, const T *x, T *y, Sizes sizes, Sizes of_y, Sizes from,
                 Sizes to) {
    int64_t last = count_of(sizes) - 1;
    ENTER(y, offset_of(last, sizes, to) + 1);
    require(sizes == of_y && *std::min_element(from.begin(), from.end()) > 0, "an odd stride");
    x = it.operand(x, offset_of(last, sizes, from) + 1);
    for (int64_t i = 0; i <= last; i++) {
        y[offset_of(i, sizes, to)] = x[offset_of(i, sizes, from)];
    }
    return 0;
}
FOR_BOTH(strided_copy);

template <typename T> int transpose(Context *context, const T *x, T *y, Sizes of_x, Sizes order) {
    ENTER(y, count_of(of_x));
    list sizes, strides;
    for (int64_t axis : order) {
        sizes.push_back(of_x.at(axis));
        strides.push_back(strides_of(of_x)[axis]);
    }
    return pick(y, it.operand(x, count_of(of_x)), sizes, strides);
}
FOR_BOTH(transpose);

template <typename T> int flip(Context *context, const T *x, T *y, Sizes sizes, Sizes axes) {
    ENTER(y, count_of(sizes));
    x = it.operand(x, count_of(sizes));
    list strides = strides_of(sizes);
    for (int64_t axis : axes) {
        x += (sizes.at(axis) - 1) * strides[axis];
        strides[axis] *= -1;
    }
    return pick(y, x, sizes, strides);
}
FOR_BOTH(flip);

template <typename T> int broadcast(Context *context, const T *x, T *y, Sizes of_x, Sizes sizes) {
    ENTER(y, count_of(sizes));
    return pick(y, it.operand(x, count_of(of_x)), sizes, strides_of(of_x));
}
FOR_BOTH(broadcast);
KEEP(broadcast<int8_t>);

template <typename T, typename I>
int gather(Context *context, const T *x, const I *at, T *y, Sizes sizes, int64_t count,
           int64_t axis) {
    ENTER(y, sizes[0] * count * sizes[2]);
    at = it.operand(at, count);
    return each_line(it, x, sizes, axis, [&](auto &line, int64_t i, int64_t) {
        for (int64_t k = 0; k < count; k++) {
            y[(i / sizes[2] * count + k) * sizes[2] + i % sizes[2]] = float(line.at(at[k]));
        }
    });
}
FOR_BOTH(gather, int);

// Lines -------------------------------------------------------------------------------------------

#define REDUCTION(name, fold)                                                                      \
    template <typename T> int name(Context *context, const T *x, T *y, Sizes sizes, Sizes axes) {  \
        ENTER(y, sizes[0] * sizes[2]);                                                             \
        return each_line(it, x, sizes, axes[0],                                                    \
                         [&](auto &line, int64_t i, int64_t) { y[i] = float(fold(line)); });       \
    }                                                                                              \
    FOR_BOTH(name)

REDUCTION(reduce_mean, mean_of);
REDUCTION(reduce_max, largest_of);

template <typename T> int softmax(Context *context, const T *x, T *y, Sizes sizes, int64_t axis) {
    ENTER(y, count_of(sizes));
    return each_line(it, x, sizes, axis, [&](auto &line, int64_t, int64_t start) {
        double largest = largest_of(line), sum = 0;
        for (double &each : line) {
            sum += each = std::exp(each - largest);
        }
        for (int64_t k = 0; k < sizes[1]; k++) {
            y[start + k * sizes[2]] = float(line[k] / sum);
        }
    });
}
FOR_BOTH(softmax);

template <typename T, typename P>
int layer_norm(Context *context, const T *x, T *y, int64_t rows, int64_t columns, float epsilon,
               const P *factors, const P *terms, float *means, float *variances, bool) {
    ENTER(y, rows * columns);
    factors = it.operand(factors, columns), terms = it.operand(terms, columns);
    means = const_cast<float *>(it.operand(means, rows));
    variances = const_cast<float *>(it.operand(variances, rows));
    return each_line(it, x, {rows, columns, 1}, 1, [&](auto &line, int64_t row, int64_t start) {
        double mean = mean_of(line), variance = 0;
        for (double each : line) {
            variance += (each - mean) * (each - mean) / columns;
        }
        means[row] = mean, variances[row] = variance;
        for (int64_t k = 0; k < columns; k++) {
            y[start + k] =
                float((line[k] - mean) / std::sqrt(variance + epsilon) * factors[k] + terms[k]);
        }
    });
}
FOR_BOTH(layer_norm, float);

template <typename T>
int batch_norm_infer(Context *context, const T *x, T *y, int64_t n, int64_t c, int64_t h, int64_t w,
                     float epsilon, const float *factors, const float *terms, const float *means,
                     const float *variances, bool is_first) {
    ENTER(y, n * c * h * w);
    factors = it.operand(factors, c), terms = it.operand(terms, c);
    means = it.operand(means, c), variances = it.operand(variances, c);
    x = it.operand(x, n * c * h * w);
    for (int64_t i = 0; i < n * c * h * w; i++) {
        int64_t k = (is_first ? i / h / w : i) % c;
        y[i] = float((double(x[i]) - means[k]) / std::sqrt(double(variances[k]) + epsilon) *
                         factors[k] +
                     terms[k]);
    }
    return 0;
}
FOR_BOTH(batch_norm_infer);

// Layers ------------------------------------------------------------------------------------------

template <typename T, typename W, typename R, typename S, int>
int fc_batched(Context *context, int64_t batch, bool turns_a, bool turns_b, int64_t m, int64_t n,
               int64_t k, float alpha, const T *a, int64_t a_step, const W *b, int64_t b_step,
               float beta, R *y, int64_t y_step, const float *, const float *) {
    ENTER(y, batch * m * n);
    require(beta == 0 && a_step == m * k && b_step == k * n && y_step == m * n, "an odd product");
    a = it.operand(a, batch * a_step), b = it.operand(b, batch * b_step);
    for (int64_t i = 0; i < batch * m * n; i++) {
        int64_t item = i / y_step, row = i / n % m, column = i % n;
        double sum = 0;
        for (int64_t j = 0; j < k; j++) {
            sum += double(a[item * a_step + (turns_a ? j * m + row : row * k + j)]) *
                   double(b[item * b_step + (turns_b ? column * k + j : j * n + column)]);
        }
        y[i] = float(alpha * sum);
    }
    return 0;
}
KEEP(fc_batched<float, float, float, float, 0>);
KEEP(fc_batched<float16, float16, float16, float16, 0>);

#define ENTER_WINDOWS(channels, dilation, ...)                                                     \
    windows taps = {{__VA_ARGS__}, kernel, stride, pad, dilation};                                 \
    require(!is_first, "the channels are first");                                                  \
    ENTER(y, count_of(taps.output()) * n * (channels))

#define WINDOWED(rank, more_of_max, ...)                                                           \
    template <typename T, typename W, typename R, typename S>                                      \
    int conv##rank(Context *context, const T *x, const W *weights, R *y, int64_t n, int64_t c,     \
                   SIZES_##rank, int64_t filters, Sizes kernel, Sizes stride, Sizes pad,           \
                   Sizes dilation, int64_t groups, const float *, const float *, float *,          \
                   bool is_first) {                                                                \
        ENTER_WINDOWS(filters, dilation, __VA_ARGS__);                                             \
        return convolve(it, x, weights, y, n, c, filters, groups, taps);                           \
    }                                                                                              \
    template <typename T>                                                                          \
    int avg_pool##rank(Context *context, const T *x, T *y, int64_t n, int64_t c, SIZES_##rank,     \
                       Sizes kernel, Sizes stride, Sizes pad, bool counts_pads, bool is_first,     \
                       const float *, float *) {                                                   \
        ENTER_WINDOWS(c, list(3, 1), __VA_ARGS__);                                                 \
        return pool(it, x, y, n, c, counts_pads ? MEAN_OF_WINDOW : MEAN_OF_INPUT, taps);           \
    }                                                                                              \
    template <typename T, typename I>                                                              \
    int max_pool##rank(Context *context, const T *x, T *y, I *, int64_t n, int64_t c,              \
                       SIZES_##rank, Sizes kernel, Sizes stride, Sizes pad, bool is_first,         \
                       const float *, more_of_max) {                                               \
        ENTER_WINDOWS(c, list(3, 1), __VA_ARGS__);                                                 \
        return pool(it, x, y, n, c, LARGEST, taps);                                                \
    }                                                                                              \
    KEEP(conv##rank<float, float, float, float>);                                                  \
    FOR_BOTH(avg_pool##rank);                                                                      \
    FOR_BOTH(max_pool##rank, int)

#define SIZES_2d int64_t h, int64_t w
#define SIZES_3d int64_t d, int64_t h, int64_t w
#define REST_OF_MAX_2D float *, bool, int64_t

WINDOWED(2d, REST_OF_MAX_2D, h, w);
WINDOWED(3d, float *, d, h, w);
KEEP(conv2d<float16, float16, float16, float16>);

} // namespace baidu::xpu::api
