// Functions of one element, as operators of their own and at the end of fused ones.

#include <math.h>
#include <string.h>

#include "onednn.h"

typedef struct function {
    const char *name; // Of the operator, or of the fused activation.
    dnnl_alg_kind_t algorithm;
    float alpha; // Unless the node has one.
} function;

// oneDNN's relu and exp turn NaN into a number. So Relu is an Elu that is flat below zero, and Exp
// is left to Lanner.
static const function functions[] = {
    {"Abs", dnnl_eltwise_abs},
    {"Elu", dnnl_eltwise_elu},
    {"Gelu", dnnl_eltwise_gelu_erf},
    {"GeluTanh", dnnl_eltwise_gelu_tanh},
    {"HardSigmoid", dnnl_eltwise_linear},
    {"HardSwish", dnnl_eltwise_hardswish},
    {"LeakyRelu", dnnl_eltwise_relu},
    {"Log", dnnl_eltwise_log},
    {"Mish", dnnl_eltwise_mish},
    {"Neg", dnnl_eltwise_linear, -1},
    {"Relu", dnnl_eltwise_elu, -0.0F},
    {"Round", dnnl_eltwise_round},
    {"Sigmoid", dnnl_eltwise_logistic},
    {"Softplus", dnnl_eltwise_soft_relu},
    {"Sqrt", dnnl_eltwise_sqrt},
    {"Swish", dnnl_eltwise_swish},
    {"Tanh", dnnl_eltwise_tanh},
    {0},
};

static const function *function_named(const char *name) {
    const function *found = functions;
    while (found->name && strcmp(found->name, name) != 0) {
        found++;
    }
    return found->name ? found : NULL;
}

static map plan_function(const lnr_task *task, const char *name, float alpha, float beta) {
    if (strcmp(name, "HardSigmoid") == 0) {
        clip_at_the_end(task, 0, 1);
    } else if (strcmp(name, "LeakyRelu") == 0 && alpha == 0) {
        name = "Relu";
    }
    const function *found = function_named(name);
    return (map){found->algorithm, alpha != 0 ? alpha : found->alpha, beta};
}

// Fused -------------------------------------------------------------------------------------------

const char *refuse_fused(const lnr_task *task) {
    const char *name = attribute(task, "activation")->string;
    if (strcmp(name, "none") != 0 && strcmp(name, "Clip") != 0 && !function_named(name)) {
        return "it does not know the activation";
    }
    return refuse_types(task);
}

map plan_activation(const lnr_task *task) {
    const char *name = attribute(task, "activation")->string;
    float alpha = attribute(task, "activation_alpha")->real;
    float beta = attribute(task, "activation_beta")->real;
    if (strcmp(name, "Clip") == 0 && alpha == 0 && beta == INFINITY) {
        return plan_function(task, "Relu", 0, 0);
    }
    if (strcmp(name, "Clip") == 0) {
        clip_at_the_end(task, alpha, beta);
    }
    return function_named(name) ? plan_function(task, name, alpha, beta) : (map){0};
}

// On their own ------------------------------------------------------------------------------------

lnr_status *add_map(lnr_task *task, const layout *both, place to, place from, map applied) {
    dnnl_eltwise_desc_t operation;
    TRY(CALL(dnnl_eltwise_forward_desc_init, &operation, dnnl_forward_inference, applied.algorithm,
             both, applied.alpha, applied.beta));
    return ADD_STEP(task, &operation, NULL, {DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to});
}

static lnr_status *resize(lnr_task *task) {
    const lnr_attribute *alpha = attribute(task, "alpha"), *beta = attribute(task, "beta");
    const lnr_attribute *approximate = attribute(task, "approximate");
    bool is_tanh = approximate && strcmp(approximate->string, "tanh") == 0;
    layout flat = DENSE(span(task->inputs[0], 0, task->inputs[0]->rank));
    return add_map(task, &flat, OUTPUT, INPUT(0),
                   plan_function(task, is_tanh ? "GeluTanh" : task->kernel->op,
                                 alpha ? alpha->real : 0, beta ? beta->real : 0));
}

#define MAP(name) {name, refuse_types, .resize = resize, .run = run_plan, PLANNED, .in_place = true}

const lnr_device_kernel activation_kernels[] = {
    MAP("Abs"),
    MAP("Elu"),
    MAP("Gelu"),
    MAP("HardSigmoid"),
    MAP("HardSwish"),
    MAP("LeakyRelu"),
    MAP("Log"),
    MAP("Mish"),
    MAP("Neg"),
    MAP("Relu"),
    MAP("Round"),
    MAP("Sigmoid"),
    MAP("Softplus"),
    MAP("Sqrt"),
    MAP("Swish"),
    MAP("Tanh"),
    {0},
};
