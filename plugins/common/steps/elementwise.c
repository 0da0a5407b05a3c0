// Functions of one element, the activations, the binary operators, Cast and Where.

#include <math.h>
#include <string.h>

#include "steps.h"

static shape flat(tensor x) {
    return SHAPE(count_of(x.dims));
}

tensor add_map(lnr_task *task, primitive what, tensor x, float alpha, float beta) {
    step call = {what, dense(x.dtype, flat(x)), {reshape(x, flat(x))}, alpha, beta};
    return reshape(add_step(task, call), x.dims);
}

tensor add_fill(lnr_task *task, tensor y, float value) {
    return reshape(add_step(task, (step){FILL, reshape(y, flat(y)), .alpha = value}), y.dims);
}

tensor add_cast(lnr_task *task, tensor x, lnr_dtype dtype) {
    step call = {CAST, dense(dtype, flat(x)), {reshape(x, flat(x))}};
    return x.dtype == dtype ? x : reshape(add_step(task, call), x.dims);
}

tensor add_binary(lnr_task *task, primitive what, tensor a, tensor b) {
    int rank = a.dims.rank > b.dims.rank ? a.dims.rank : b.dims.rank;
    shape whole = align(a.dims, rank), other = align(b.dims, rank);
    for (int axis = 0; axis < rank; axis++) {
        whole.sizes[axis] = whole.sizes[axis] == 1 ? other.sizes[axis] : whole.sizes[axis];
    }
    shape all[] = {whole, a.dims, b.dims};
    collapse(all, 3);
    tensor y = dense(what >= EQUAL ? LNR_BOOL : a.dtype, all[0]);
    return reshape(add_step(task, (step){what, y, {reshape(a, all[1]), reshape(b, all[2])}}),
                   whole);
}

// Activations -------------------------------------------------------------------------------------

// Those with parameters that a library may read otherwise are spelled out.
static const struct {
    const char *name;
    recipe needs;
} activations[] = {
    {"Clip", {CLIP, NEEDS(RELU)}},
    {"Gelu", {GELU}},
    {"GeluTanh", {GELU_TANH}},
    {"HardSigmoid", {AFFINE, NEEDS(CLIP)}},
    {"HardSwish", {HARD_SWISH}},
    {"LeakyRelu", {LEAKY_RELU}},
    {"Sigmoid", {SIGMOID}},
    {"Swish", {SILU, NEEDS(AFFINE) | NEEDS(SIGMOID) | NEEDS(MUL)}},
    {"Tanh", {TANH}},
};

static const recipe *find_activation(const char *name) {
    for (size_t i = 0; i < sizeof activations / sizeof *activations; i++) {
        if (strcmp(activations[i].name, name) == 0) {
            return &activations[i].needs;
        }
    }
    return NULL;
}

primitives activation_needs(const char *name) {
    const recipe *found = find_activation(name);
    return found ? NEEDS(found->main) | found->others : strcmp(name, "none") == 0 ? 0 : UINT64_MAX;
}

tensor add_activation(lnr_task *task, tensor x, const char *name, float alpha, float beta) {
    const recipe *found = find_activation(name);
    if (!found) {
        return x;
    }
    if (found->main == SILU && alpha != 1) {
        tensor gate = add_map(task, SIGMOID, add_map(task, AFFINE, x, alpha, 0), 0, 0);
        return add_binary(task, MUL, x, gate);
    }
    bool is_relu = found->main == CLIP && alpha == 0 && beta == INFINITY;
    x = add_map(task, is_relu ? RELU : found->main, x, alpha, beta);
    return found->main == AFFINE ? add_map(task, CLIP, x, 0, 1) : x;
}

static const char *activation_name(const lnr_task *task) {
    const lnr_attribute *approximate = attribute(task, "approximate");
    return approximate && strcmp(approximate->string, "tanh") == 0 ? "GeluTanh" : task->kernel->op;
}

static const char *refuse_activation(const lnr_task *task) {
    return refuse_lacks(task, task->inputs[0]->dtype, activation_needs(activation_name(task)));
}

static lnr_status *resize_activation(lnr_task *task) {
    const lnr_attribute *alpha = attribute(task, "alpha"), *beta = attribute(task, "beta");
    return finish(task, add_activation(task, input(task, 0), activation_name(task),
                                       alpha ? alpha->real : 0, beta ? beta->real : 0));
}

// Kernels -----------------------------------------------------------------------------------------

static lnr_status *resize_map(lnr_task *task) {
    return finish(task, add_map(task, main_primitive(task), input(task, 0), 0, 0));
}

static lnr_status *resize_binary(lnr_task *task) {
    tensor y = input(task, 0);
    for (int i = 1; i < task->input_count; i++) {
        y = add_binary(task, main_primitive(task), y, input(task, i));
    }
    return finish(task, y);
}

static tensor add_select(lnr_task *task, tensor holds, tensor then, tensor otherwise) {
    shape whole = shape_of(task->outputs[0]), row = SHAPE(count_of(whole));
    step call = {SELECT, dense(then.dtype, row), {holds, then, otherwise}};
    for (int i = 0; i < 3; i++) {
        call.x[i] = reshape(add_expand(task, call.x[i], whole), row);
    }
    return add_step(task, call);
}

// Neither library says how its own PReLU broadcasts the slope.
static lnr_status *resize_prelu(lnr_task *task) {
    tensor x = input(task, 0), zero = add_fill(task, dense(x.dtype, SHAPE(1)), 0);
    tensor is_below = add_binary(task, LESS, x, zero);
    return finish(task, add_select(task, is_below, add_binary(task, MUL, x, input(task, 1)), x));
}

// Whether the bound is absent or known now. Halves are left to be read on the device.
static bool read_bound(const lnr_operand *bound, float *value) {
    if (bound && bound->host && bound->dtype == LNR_FLOAT32) {
        memcpy(value, bound->host, sizeof *value);
        return true;
    }
    return !bound;
}

static lnr_status *resize_clip(lnr_task *task) {
    tensor y = input(task, 0);
    float low = -INFINITY, high = INFINITY;
    if (read_bound(task->inputs[1], &low) && read_bound(task->inputs[2], &high) && low <= high) {
        return finish(task, add_activation(task, y, "Clip", low, high));
    }
    y = task->inputs[1] ? add_binary(task, MAX, y, reshape(input(task, 1), (shape){0})) : y;
    y = task->inputs[2] ? add_binary(task, MIN, y, reshape(input(task, 2), (shape){0})) : y;
    return finish(task, y);
}

static const char *refuse_cast(const lnr_task *task) {
    const char *refusal = refuse_first(task);
    return refusal ? refusal : refuse_lacks(task, task->outputs[0]->dtype, 0);
}

static lnr_status *resize_cast(lnr_task *task) {
    return finish(task, add_cast(task, input(task, 0), task->outputs[0]->dtype));
}

static const char *refuse_where(const lnr_task *task) {
    const char *refusal = refuse_lacks(task, task->outputs[0]->dtype, 0);
    return refusal ? refusal : library_refuse(task, EXPAND, LNR_BOOL);
}

static lnr_status *resize_where(lnr_task *task) {
    return finish(task, add_select(task, input(task, 0), input(task, 1), input(task, 2)));
}

#define MAP(name, what) {KERNEL(name, refuse_first, resize_map, what)}
#define ACTIVATION(name, what) {KERNEL(name, refuse_activation, resize_activation, what)}
#define BINARY(name, what) {KERNEL(name, refuse_all, resize_binary, what, NEEDS(COPY))}

const lnr_device_kernel elementwise_kernels[] = {
    MAP("Abs", ABS),
    MAP("Log", LOG),
    MAP("Erf", ERF),
    MAP("Sin", SIN),
    MAP("Cos", COS),
    MAP("Tan", TAN),
    MAP("Asin", ASIN),
    MAP("Acos", ACOS),
    MAP("Atan", ATAN),
    MAP("Sinh", SINH),
    MAP("Cosh", COSH),
    MAP("Tanh", TANH),
    MAP("Asinh", ASINH),
    MAP("Acosh", ACOSH),
    MAP("Atanh", ATANH),
    MAP("Relu", RELU),
    MAP("Sigmoid", SIGMOID),
    MAP("HardSwish", HARD_SWISH),
    ACTIVATION("Gelu", GELU),
    ACTIVATION("HardSigmoid", AFFINE),
    ACTIVATION("LeakyRelu", LEAKY_RELU),
    ACTIVATION("Swish", SILU),
    BINARY("Add", ADD),
    BINARY("Sum", ADD),
    BINARY("Sub", SUB),
    BINARY("Mul", MUL),
    BINARY("Div", DIV),
    BINARY("Pow", POW),
    BINARY("Max", MAX),
    BINARY("Min", MIN),
    BINARY("Equal", EQUAL),
    BINARY("Less", LESS),
    BINARY("LessOrEqual", LESS_OR_EQUAL),
    BINARY("Greater", GREATER),
    BINARY("GreaterOrEqual", GREATER_OR_EQUAL),
    {KERNEL("PRelu", refuse_all, resize_prelu, SELECT, NEEDS(FILL) | NEEDS(LESS) | NEEDS(MUL))},
    {KERNEL("Clip", refuse_all, resize_clip, CLIP, NEEDS(RELU) | NEEDS(MAX) | NEEDS(MIN))},
    {KERNEL("Cast", refuse_cast, resize_cast, CAST, NEEDS(COPY))},
    {KERNEL("Where", refuse_where, resize_where, SELECT, NEEDS(EXPAND))},
    {0},
};
