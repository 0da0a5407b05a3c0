// Chains of element-wise operators: which nodes may join one, and how its attributes describe it.

#include "ops/chain.h"

#include "ops/families.h"
#include "ops/fused.h"
#include "ops/infer.h"

// Steps -------------------------------------------------------------------------------------------

static bool provably_stretches_to(const lnr_type *type, const lnr_type *target) {
    bool fits = type->rank == 0 || (type->rank > 0 && type->rank <= target->rank);
    for (int back = 1; fits && back <= type->rank; back++) {
        lnr_dim size = type->shape[type->rank - back];
        fits = lnr_dim_is(size, 1) || lnr_dim_equal(size, target->shape[target->rank - back]);
    }
    return fits;
}

// Clip and PRelu ask more of their later inputs than that they broadcast, which a chain would not.
static bool only_broadcasts(const lnr_node *node, const lnr_type *input) {
    bool is_bound = lnr_node_is(node, "Clip");
    if (!is_bound && !lnr_node_is(node, "PRelu")) {
        return true;
    }
    return provably_stretches_to(input, &lnr_node_input(node, 0)->type) &&
           (!is_bound || lnr_type_count(input) == 1);
}

bool lnr_chain_admits(const lnr_node *node) {
    // The bits that BitCast reads are lost where a half is held as a float32.
    if (!(node->op->flags & LNR_ELEMENTWISE) || node->input_count > LNR_CHAIN_INPUTS ||
        lnr_node_is(node, "lanner.Chain") || lnr_node_is(node, "BitCast")) {
        return false;
    }
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        if (input && (!lnr_dtype_in(input->type.dtype, LNR_CHAIN_TYPES) ||
                      (i > 0 && !only_broadcasts(node, &input->type)))) {
            return false;
        }
    }
    return lnr_dtype_in(node->outputs[0]->type.dtype, LNR_CHAIN_TYPES);
}

static bool is_tuned(const lnr_node *node) {
    static const char *const names[] = {
        "Add",
        "Sub",
        "Mul",
        "Div",
        "Pow",
        "PRelu",
        "Abs",
        "Neg",
        "Sqrt",
        "Reciprocal",
        "Exp",
        "Log",
        "Erf",
        "Sin",
        "Cos",
        "Atan",
        "Sign",
        "Selu",
        "Softsign",
        "Softplus",
        "Mish",
        "Round",
        "Floor",
        "Ceil",
        "Equal",
        "Less",
        "LessOrEqual",
        "Greater",
        "GreaterOrEqual",
        "IsNaN",
        "Not",
        "And",
        "Or",
        "Xor",
        "Where",
        "Cast",
    };
    for (size_t i = 0; i < LNR_COUNT(names); i++) {
        if (lnr_node_is(node, names[i])) {
            return true;
        }
    }
    bool is_variadic =
        lnr_node_is(node, "Sum") || lnr_node_is(node, "Max") || lnr_node_is(node, "Min");
    return is_variadic ? node->input_count == 2 : lnr_activation_of(node).kind != LNR_NO_ACTIVATION;
}

bool lnr_node_is_conversion(const lnr_node *node) {
    if (!lnr_node_is(node, "Cast")) {
        return lnr_node_is(node, "lanner.Quantize") || lnr_node_is(node, "lanner.Dequantize");
    }
    lnr_dtype from = lnr_node_input(node, 0)->type.dtype, to = node->outputs[0]->type.dtype;
    return (from == LNR_FLOAT32 || to == LNR_FLOAT32) &&
           lnr_dtype_in(from == LNR_FLOAT32 ? to : from, LNR_HALF_FLOATS);
}

bool lnr_chain_admits_on_host(const lnr_node *node) {
    const lnr_dtypes plain = LNR_ONLY(LNR_FLOAT32) | LNR_ONLY(LNR_BOOL);
    bool admitted = lnr_chain_admits(node) && lnr_dtype_in(node->outputs[0]->type.dtype, plain);
    for (int i = 0; admitted && i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        admitted = !input || lnr_dtype_in(input->type.dtype, plain);
    }
    return (admitted && is_tuned(node)) || lnr_node_is_conversion(node);
}

static int count_settings(const lnr_op *op) {
    int count = 0;
    while (op->parameters && count < LNR_CHAIN_SETTINGS && op->parameters[count].attribute.name) {
        count++;
    }
    return count;
}

static float setting_of(const lnr_node *node, const lnr_attribute *parameter) {
    switch (parameter->kind) {
    case LNR_ATTRIBUTE_FLOAT:
        return lnr_node_float(node, parameter->name);
    case LNR_ATTRIBUTE_INT:
        // Each is a flag or a type, so this loses nothing, and the float holds it exactly.
        return (float)lnr_clamp(lnr_node_int(node, parameter->name), INT16_MIN, INT16_MAX);
    default:
        return (float)lnr_node_choice(node, parameter->name);
    }
}

lnr_chain_step lnr_chain_step_of(const lnr_node *node) {
    lnr_chain_step step = {node->op, node->outputs[0]->type.dtype};
    for (int i = 0; i < count_settings(step.op); i++) {
        step.settings[i] = setting_of(node, &step.op->parameters[i].attribute);
    }
    return step;
}

int lnr_chain_step_attributes(const lnr_chain_step *step,
                              lnr_attribute attributes[LNR_CHAIN_SETTINGS]) {
    int count = count_settings(step->op);
    for (int i = 0; i < count; i++) {
        const lnr_parameter *parameter = &step->op->parameters[i];
        attributes[i] = parameter->attribute;
        if (attributes[i].kind == LNR_ATTRIBUTE_FLOAT) {
            attributes[i].real = step->settings[i];
        } else if (attributes[i].kind == LNR_ATTRIBUTE_INT) {
            attributes[i].integer = (int64_t)step->settings[i];
        } else {
            attributes[i].string = parameter->choices[(int)step->settings[i]];
        }
    }
    return count;
}

lnr_node lnr_chain_step_node(const lnr_chain_step *step,
                             lnr_attribute attributes[LNR_CHAIN_SETTINGS], lnr_value **output) {
    return (lnr_node){
        .op_name = step->op->name,
        .op = step->op,
        .outputs = output,
        .attributes = attributes,
        .input_count = step->operand_count,
        .output_count = 1,
        .attribute_count = lnr_chain_step_attributes(step, attributes),
    };
}

// Attributes --------------------------------------------------------------------------------------

static void read_steps(const lnr_node *node, lnr_chain *chain) {
    lnr_strings operators = lnr_node_strings(node, "operators");
    const int64_t *types = lnr_node_ints(node, "types").items;
    const int64_t *arities = lnr_node_ints(node, "arities").items;
    const int64_t *operands = lnr_node_ints(node, "operands").items;
    const float *settings = lnr_node_floats(node, "settings").items;
    chain->step_count = (int)operators.count;
    for (int s = 0; s < chain->step_count; s++) {
        lnr_chain_step *step = &chain->steps[s];
        *step = (lnr_chain_step){lnr_op_find(operators.items[s].data), (lnr_dtype)types[s],
                                 (int)arities[s]};
        for (int i = 0; i < step->operand_count; i++) {
            step->operands[i] = (int)*operands++;
        }
        for (int i = 0; i < LNR_CHAIN_SETTINGS; i++) {
            step->settings[i] = *settings++;
        }
    }
}

void lnr_chain_read(const lnr_node *node, lnr_chain *chain) {
    bool is_fused = lnr_node_is(node, "lanner.Chain");
    lnr_chain_step only = is_fused ? (lnr_chain_step){0} : lnr_chain_step_of(node);
    chain->input_count = 0;
    for (int i = 0; i < node->input_count; i++) {
        const lnr_value *input = lnr_node_input(node, i);
        only.operands[only.operand_count++] = input ? chain->input_count : LNR_CHAIN_ABSENT;
        if (input) {
            chain->input_types[chain->input_count++] = input->type.dtype;
        }
    }
    if (is_fused) {
        read_steps(node, chain);
    } else {
        chain->steps[0] = only;
        chain->step_count = 1;
    }
}

void lnr_chain_write(lnr_node *node, const lnr_chain *chain) {
    int count = chain->step_count, setting_count = count * LNR_CHAIN_SETTINGS, operand_count = 0;
    lnr_string *operators = LNR_ARENA_NEW(&node->graph->arena, lnr_string, count);
    float *settings = LNR_ARENA_NEW(&node->graph->arena, float, setting_count);
    if (!operators || !settings) {
        return;
    }
    int64_t types[LNR_CHAIN_STEPS], arities[LNR_CHAIN_STEPS];
    int64_t operands[LNR_CHAIN_STEPS * LNR_CHAIN_INPUTS];
    for (int s = 0; s < count; s++) {
        const lnr_chain_step *step = &chain->steps[s];
        operators[s] = (lnr_string){step->op->name, strlen(step->op->name)};
        types[s] = step->dtype;
        arities[s] = step->operand_count;
        for (int i = 0; i < step->operand_count; i++) {
            operands[operand_count++] = step->operands[i];
        }
        memcpy(settings + (ptrdiff_t)s * LNR_CHAIN_SETTINGS, step->settings, sizeof step->settings);
    }
    lnr_node_set_attribute(
        node, (lnr_attribute){"operators", LNR_ATTRIBUTE_STRINGS, count, .strings = operators});
    lnr_node_set_ints(node, "types", types, count);
    lnr_node_set_ints(node, "arities", arities, count);
    lnr_node_set_ints(node, "operands", operands, operand_count);
    lnr_node_set_attribute(
        node, (lnr_attribute){"settings", LNR_ATTRIBUTE_FLOATS, setting_count, .reals = settings});
}

// The table ---------------------------------------------------------------------------------------

static lnr_status *infer_chain(lnr_infer *infer) {
    lnr_ints types = lnr_node_ints(infer->node, "types");
    infer->outputs[0].dtype = (lnr_dtype)types.items[types.count - 1];
    return lnr_infer_broadcast_all(infer);
}

const lnr_op lnr_chain_ops[] = {
    {
        .name = "lanner.Chain",
        .flags = LNR_ELEMENTWISE | LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"inputs", LNR_T, LNR_VARIADIC | LNR_UNTIED}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_CHAIN_TYPES, LNR_CHAIN_TYPES},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("operators", STRINGS), LNR_NEEDS("types", INTS),
                                     LNR_NEEDS("arities", INTS), LNR_NEEDS("operands", INTS),
                                     LNR_NEEDS("settings", FLOATS)),
        .infer = infer_chain,
    },
    {0},
};
