// Reference kernels that map each element by itself.

#include <math.h>

#include "backends/reference/families.h"
#include "backends/reference/number.h"

// Functions of a float ----------------------------------------------------------------------------

// Written with comparisons, so that NaN passes through.
static double clamp(double x, double low, double high) {
    double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

static double reciprocal(double x) {
    return 1 / x;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double hard_swish(double x) {
    return x * clamp(x / 6 + 0.5, 0, 1);
}

// log(1 + exp(x)), in a form that cannot overflow.
static double softplus(double x) {
    return clamp(x, 0, INFINITY) + log1p(exp(-fabs(x)));
}

static double softsign(double x) {
    return x / (1 + fabs(x));
}

static double mish(double x) {
    return x * tanh(softplus(x));
}

// 1 + erf(x) and 1 + tanh(x) would cancel for negative x; erfc and the sigmoid do not.
static double gelu(double x) {
    return 0.5 * x * erfc(-x * M_SQRT1_2);
}

static double gelu_tanh(double x) {
    return x * sigmoid(2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x));
}

// Functions of a float and up to two attributes ---------------------------------------------------

typedef struct settings {
    double alpha, beta;
} settings;

static double leaky_relu(double x, settings with) {
    return x < 0 ? with.alpha * x : x;
}

static double thresholded_relu(double x, settings with) {
    return x > with.alpha ? x : 0;
}

static double elu(double x, settings with) {
    return x < 0 ? with.alpha * expm1(x) : x;
}

static double selu(double x, settings with) {
    return with.beta * elu(x, with);
}

static double celu(double x, settings with) {
    return x < 0 ? with.alpha * expm1(x / with.alpha) : x;
}

static double hard_sigmoid(double x, settings with) {
    return clamp(with.alpha * x + with.beta, 0, 1);
}

static double swish(double x, settings with) {
    return x * sigmoid(with.alpha * x);
}

double lnr_reference_activate(lnr_activation activation, double x) {
    settings with = {activation.alpha, activation.beta};
    switch (activation.kind) {
    case LNR_NO_ACTIVATION:
        break;
    case LNR_CLIP:
        return clamp(x, with.alpha, with.beta);
    case LNR_LEAKY_RELU:
        return leaky_relu(x, with);
    case LNR_ELU:
        return elu(x, with);
    case LNR_SIGMOID:
        return sigmoid(x);
    case LNR_HARD_SIGMOID:
        return hard_sigmoid(x, with);
    case LNR_HARD_SWISH:
        return hard_swish(x);
    case LNR_SWISH:
        return swish(x, with);
    case LNR_TANH:
        return tanh(x);
    case LNR_GELU:
        return gelu(x);
    case LNR_GELU_TANH:
        return gelu_tanh(x);
    }
    return x;
}

// Functions that are exact on integers ------------------------------------------------------------

static lnr_number sign(lnr_number x) {
    lnr_number zero = lnr_number_of(x.kind, 0);
    return lnr_number_is_nan(x) ? x
                                : lnr_integer(lnr_number_less(zero, x) - lnr_number_less(x, zero));
}

static lnr_number relu(lnr_number x) {
    return lnr_number_max(x, lnr_number_of(x.kind, 0));
}

static lnr_number logical_not(lnr_number x) {
    return lnr_integer(!x.bits);
}

static lnr_number bitwise_not(lnr_number x) {
    return lnr_integer(~x.integer);
}

static lnr_number is_nan(lnr_number x) {
    return lnr_integer(lnr_number_is_nan(x));
}

// Kernels -----------------------------------------------------------------------------------------

// One of the three functions is set.
typedef struct mapping {
    lnr_number (*exact)(lnr_number x);
    double (*plain)(double x);
    double (*tuned)(double x, settings with);
    const char *second; // The attribute that `tuned` takes beside "alpha".
} mapping;

static lnr_status *map(const lnr_call *call, const mapping *how) {
    settings with = {lnr_node_float(call->node, "alpha"),
                     how->second ? lnr_node_float(call->node, how->second) : 0};
    int64_t count = lnr_view_count(call->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        lnr_number x = lnr_number_load(call->inputs[0], i);
        if (how->exact) {
            x = how->exact(x);
        } else if (how->plain) {
            x = lnr_real(how->plain(lnr_number_to_double(x)));
        } else {
            x = lnr_real(how->tuned(x.real, with));
        }
        lnr_number_store(call->outputs[0], i, x);
    }
    return NULL;
}

static lnr_status *run_map(const lnr_call *call) {
    return map(call, call->kernel->detail);
}

static lnr_status *run_gelu(const lnr_call *call) {
    bool approximates = lnr_node_choice(call->node, "approximate");
    return map(call, &(mapping){.plain = approximates ? gelu_tanh : gelu});
}

static lnr_status *run_is_inf(const lnr_call *call) {
    bool negative = lnr_node_int(call->node, "detect_negative");
    bool positive = lnr_node_int(call->node, "detect_positive");
    int64_t count = lnr_view_count(call->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        double x = lnr_number_load(call->inputs[0], i).real;
        bool detected = isinf(x) && (x < 0 ? negative : positive);
        lnr_number_store(call->outputs[0], i, lnr_integer(detected));
    }
    return NULL;
}

static lnr_status *run_clip(const lnr_call *call) {
    const lnr_view *const *inputs = call->inputs;
    lnr_dtype dtype = inputs[0]->dtype;
    lnr_number low = inputs[1] ? lnr_number_load(inputs[1], 0) : lnr_number_lowest(dtype);
    lnr_number high = inputs[2] ? lnr_number_load(inputs[2], 0) : lnr_number_highest(dtype);
    int64_t count = lnr_view_count(call->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        lnr_number x = lnr_number_load(inputs[0], i);
        x = lnr_number_less(x, low) ? low : x;
        lnr_number_store(call->outputs[0], i, lnr_number_less(high, x) ? high : x);
    }
    return NULL;
}

// An integer moved by a whole number stays exact.
static lnr_number shifted(lnr_number x, double amount) {
    if (x.kind != LNR_REAL && amount == trunc(amount) && fabs(amount) < 0x1p63) {
        return lnr_number_add(x, lnr_number_of(x.kind, (int64_t)amount));
    }
    return lnr_real(lnr_number_to_double(x) + amount);
}

static lnr_status *run_shrink(const lnr_call *call) {
    double bias = lnr_node_float(call->node, "bias");
    double threshold = lnr_node_float(call->node, "lambd");
    int64_t count = lnr_view_count(call->outputs[0]);
    for (int64_t i = 0; i < count; i++) {
        lnr_number x = lnr_number_load(call->inputs[0], i);
        double value = lnr_number_to_double(x);
        lnr_number y = lnr_integer(0);
        if (value < -threshold || value > threshold) {
            y = shifted(x, value < -threshold ? bias : -bias);
        }
        lnr_number_store(call->outputs[0], i, y);
    }
    return NULL;
}

// clang-format off
#define MAP(op, ...) {op, LNR_ANY_DTYPE, run_map, &(const mapping){__VA_ARGS__}}
// clang-format on

const lnr_kernel lnr_reference_unary_kernels[] = {
    MAP("Abs", .exact = lnr_number_abs),
    MAP("Neg", .exact = lnr_number_negate),
    MAP("Sign", .exact = sign),
    MAP("Not", .exact = logical_not),
    MAP("BitwiseNot", .exact = bitwise_not),
    MAP("IsNaN", .exact = is_nan),
    MAP("Relu", .exact = relu),
    MAP("Floor", .plain = floor),
    MAP("Ceil", .plain = ceil),
    MAP("Round", .plain = rint),
    MAP("Sqrt", .plain = sqrt),
    MAP("Reciprocal", .plain = reciprocal),
    MAP("Exp", .plain = exp),
    MAP("Log", .plain = log),
    MAP("Expm1", .plain = expm1),
    MAP("Log1p", .plain = log1p),
    MAP("Erf", .plain = erf),
    MAP("Sin", .plain = sin),
    MAP("Cos", .plain = cos),
    MAP("Tan", .plain = tan),
    MAP("Asin", .plain = asin),
    MAP("Acos", .plain = acos),
    MAP("Atan", .plain = atan),
    MAP("Sinh", .plain = sinh),
    MAP("Cosh", .plain = cosh),
    MAP("Tanh", .plain = tanh),
    MAP("Asinh", .plain = asinh),
    MAP("Acosh", .plain = acosh),
    MAP("Atanh", .plain = atanh),
    MAP("Sigmoid", .plain = sigmoid),
    MAP("HardSwish", .plain = hard_swish),
    MAP("Softplus", .plain = softplus),
    MAP("Softsign", .plain = softsign),
    MAP("Mish", .plain = mish),
    MAP("LeakyRelu", .tuned = leaky_relu),
    MAP("ThresholdedRelu", .tuned = thresholded_relu),
    MAP("Elu", .tuned = elu),
    MAP("Celu", .tuned = celu),
    MAP("Swish", .tuned = swish),
    MAP("Selu", .tuned = selu, .second = "gamma"),
    MAP("HardSigmoid", .tuned = hard_sigmoid, .second = "beta"),
    {"Gelu", LNR_ANY_DTYPE, run_gelu},
    {"IsInf", LNR_ANY_DTYPE, run_is_inf},
    {"Clip", LNR_ANY_DTYPE, run_clip},
    {"Shrink", LNR_ANY_DTYPE, run_shrink},
    {0},
};
