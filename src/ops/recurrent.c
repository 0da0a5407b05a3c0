// The recurrent layers: RNN, GRU and LSTM.

#include "ops/recurrent.h"

#include <inttypes.h>
#include <math.h>

#include "ops/families.h"
#include "ops/operand.h"

// Attributes --------------------------------------------------------------------------------------

typedef struct named_function {
    const char *name;
    int parameters; // How many of alpha and beta it takes.
    lnr_gate_function defaults;
} named_function;

enum { SIGMOID, TANH };

static const named_function named_functions[] = {
    [SIGMOID] = {"Sigmoid", 0, {LNR_GATE_FUSED, {LNR_SIGMOID}}},
    [TANH] = {"Tanh", 0, {LNR_GATE_FUSED, {LNR_TANH}}},
    {"Relu", 0, {LNR_GATE_FUSED, {LNR_CLIP, 0, INFINITY}}},
    {"LeakyRelu", 1, {LNR_GATE_FUSED, {LNR_LEAKY_RELU, 0.01F}}},
    {"HardSigmoid", 2, {LNR_GATE_FUSED, {LNR_HARD_SIGMOID, 0.2F, 0.5F}}},
    {"Elu", 1, {LNR_GATE_FUSED, {LNR_ELU, 1}}},
    {"Affine", 2, {LNR_GATE_AFFINE, {.alpha = 1}}},
    {"ThresholdedRelu", 1, {LNR_GATE_THRESHOLDED_RELU, {.alpha = 1}}},
    {"ScaledTanh", 2, {LNR_GATE_SCALED_TANH, {.alpha = 1, .beta = 1}}},
    {"Softsign", 0, {LNR_GATE_SOFTSIGN}},
    {"Softplus", 0, {LNR_GATE_SOFTPLUS}},
};

// Exporters write these names in either case.
static bool same_letters(const char *a, const char *b) {
    const int case_bit = 'a' ^ 'A';
    for (; *a && *b && (*a | case_bit) == (*b | case_bit); a++, b++) {
    }
    return !*a && !*b;
}

static const named_function *find_function(const char *name) {
    for (size_t i = 0; i < LNR_COUNT(named_functions); i++) {
        if (same_letters(name, named_functions[i].name)) {
            return &named_functions[i];
        }
    }
    return NULL;
}

static void take_next(lnr_floats *list, float *parameter) {
    if (list->count > 0) {
        *parameter = *list->items++;
        list->count--;
    }
}

// The alphas and betas go, in order, to those functions that take them.
static lnr_status *read_functions(const lnr_node *node, lnr_recurrence *recurrence) {
    int each = recurrence->function_count, needed = each * recurrence->directions;
    lnr_strings names = lnr_node_strings(node, "activations");
    lnr_floats alphas = lnr_node_floats(node, "activation_alpha");
    lnr_floats betas = lnr_node_floats(node, "activation_beta");
    // RNN's default lists two directions even where there is one, and files spell defaults out.
    if (names.count != 0 && names.count != needed && names.count != 2 * each) {
        return lnr_refuse("activations has %" PRId64 " names, but needs %d: %d for each direction",
                          names.count, needed, each);
    }
    for (int i = 0; i < needed; i++) {
        const named_function *named =
            names.count ? find_function(names.items[i].data)
                        : &named_functions[i % each == 0 && each > 1 ? SIGMOID : TANH];
        if (!named) {
            return lnr_refuse("activations names \"%s\", which is not a recurrent layer's function",
                              names.items[i].data);
        }
        lnr_gate_function *function = &recurrence->functions[i / each][i % each];
        *function = named->defaults;
        if (named->parameters > 0) {
            take_next(&alphas, &function->activation.alpha);
        }
        if (named->parameters > 1) {
            take_next(&betas, &function->activation.beta);
        }
    }
    return NULL;
}

lnr_status *lnr_recurrence_of(const lnr_node *node, lnr_recurrence *recurrence) {
    enum { FORWARD, REVERSE, BIDIRECTIONAL };
    int direction = lnr_node_choice(node, "direction");
    int64_t layout = lnr_node_int(node, "layout");
    const lnr_attribute *clip = lnr_node_attribute(node, "clip");
    static const struct {
        int gates, functions, states;
    } counts[] = {[LNR_RNN] = {1, 1, 1}, [LNR_GRU] = {3, 2, 1}, [LNR_LSTM] = {4, 3, 2}};
    lnr_cell_kind cell = lnr_node_is(node, "RNN")   ? LNR_RNN
                         : lnr_node_is(node, "GRU") ? LNR_GRU
                                                    : LNR_LSTM;
    *recurrence = (lnr_recurrence){
        .cell = cell,
        .gates = counts[cell].gates,
        .function_count = counts[cell].functions,
        .states = counts[cell].states,
        .directions = direction == BIDIRECTIONAL ? 2 : 1,
        .reverse = {direction == REVERSE, true},
        .clip = clip ? clip->real : INFINITY,
        .batch_first = layout == 1,
        .input_forget = lnr_node_int(node, "input_forget") != 0,
        .linear_before_reset = lnr_node_int(node, "linear_before_reset") != 0,
    };
    if (layout != 0 && layout != 1) {
        return lnr_refuse("layout is %" PRId64 ", but must be 0 or 1", layout);
    }
    if (!(recurrence->clip >= 0)) {
        return lnr_refuse("clip is %g, but must not be negative", (double)recurrence->clip);
    }
    return read_functions(node, recurrence);
}

// For kernels -------------------------------------------------------------------------------------

lnr_view lnr_recurrence_view(const lnr_recurrence *recurrence, const lnr_view *view) {
    if (!view) {
        return (lnr_view){0};
    }
    return recurrence->batch_first ? lnr_view_move_axis(view, 0, view->rank - 2) : *view;
}

lnr_status *lnr_recurrence_check_lengths(const lnr_view *lengths, int64_t steps) {
    for (int64_t item = 0; lengths && item < lengths->shape[0]; item++) {
        int64_t length = lnr_recurrence_length(lengths, item, steps);
        if (length < 0 || length > steps) {
            return lnr_fail(LNR_INVALID_ARGUMENT,
                            "sequence_lens holds %" PRId64 " for item %" PRId64
                            ", but must be from 0 to X's %" PRId64 " steps",
                            length, item, steps);
        }
    }
    return NULL;
}

// Shapes ------------------------------------------------------------------------------------------

static int64_t imply_recurrent_rank(const lnr_infer *infer, int index) {
    (void)infer;
    return index <= LNR_RECURRENT_R ? 3 : LNR_UNKNOWN_RANK;
}

static lnr_status *infer_units(const lnr_infer *infer, lnr_dim *units) {
    const lnr_attribute *stated = lnr_node_attribute(infer->node, "hidden_size");
    if (stated && stated->integer < 0) {
        return lnr_refuse("hidden_size is %" PRId64 ", but must not be negative", stated->integer);
    }
    *units = stated ? lnr_dim_of(stated->integer) : infer->inputs[LNR_RECURRENT_R]->shape[2];
    return NULL;
}

// Refuses an input that does not have a matrix, or else a vector, for each direction.
static lnr_status *check_weights(const lnr_infer *infer, int index, lnr_dim directions,
                                 lnr_dim rows, const lnr_dim *columns) {
    lnr_type wanted = {.rank = columns ? 3 : 2,
                       .shape = {directions, rows, columns ? *columns : rows}};
    return lnr_infer_matches(infer, index, &wanted);
}

static lnr_status *infer_recurrent(lnr_infer *infer) {
    for (int i = 0; i <= LNR_RECURRENT_R; i++) {
        if (infer->inputs[i]->rank != 3) {
            return lnr_refuse("%s has the shape %s, but must have rank 3",
                              lnr_node_formal(infer->node, i)->name,
                              lnr_type_phrase(infer->inputs[i]).text);
        }
    }
    lnr_recurrence layer;
    lnr_dim units = {0};
    LNR_TRY(lnr_recurrence_of(infer->node, &layer));
    LNR_TRY(infer_units(infer, &units));
    const lnr_dim *x = infer->inputs[LNR_RECURRENT_X]->shape;
    lnr_dim steps = x[layer.batch_first], batch = x[!layer.batch_first];
    lnr_dim directions = lnr_dim_of(layer.directions);
    lnr_dim width = lnr_dim_mul(lnr_dim_of(layer.gates), units);
    LNR_TRY(check_weights(infer, LNR_RECURRENT_W, directions, width, &x[2]));
    LNR_TRY(check_weights(infer, LNR_RECURRENT_R, directions, width, &units));
    LNR_TRY(check_weights(infer, LNR_RECURRENT_BIAS, directions, lnr_dim_add(width, width), NULL));
    if (layer.cell == LNR_LSTM) {
        LNR_TRY(check_weights(infer, LNR_RECURRENT_PEEPHOLES, directions, lnr_dim_sub(width, units),
                              NULL));
    }
    LNR_TRY(lnr_infer_vector(infer, LNR_RECURRENT_LENGTHS, batch, "item of the batch"));

    lnr_type y = {.rank = 4, .shape = {steps, directions, batch, units}};
    lnr_type state = {.rank = 3, .shape = {directions, batch, units}};
    if (layer.batch_first) {
        y = (lnr_type){.rank = 4, .shape = {batch, steps, directions, units}};
        state = (lnr_type){.rank = 3, .shape = {batch, directions, units}};
    }
    lnr_infer_copy_shape(&infer->outputs[0], &y);
    for (int i = 0; i < layer.states; i++) {
        LNR_TRY(lnr_infer_matches(infer, LNR_RECURRENT_INITIAL_H + i, &state));
        lnr_infer_copy_shape(&infer->outputs[1 + i], &state);
    }
    return NULL;
}

// Before opset 7, an attribute said whether Y was wanted.
static lnr_status *upgrade_recurrent(lnr_node *node, int64_t opset) {
    if (opset < 7) {
        lnr_node_remove_attribute(node, "output_sequence");
    }
    return NULL;
}

// clang-format off
#define OPTIONAL(name) {name, LNR_T, LNR_OMISSIBLE}

#define INPUTS                                                                                     \
    {"X"}, {"W"}, {"R"}, OPTIONAL("B"), {"sequence_lens", LNR_U, LNR_OMISSIBLE},                   \
    OPTIONAL("initial_h")

#define LAYER(op_name)                                                                             \
    .name = (op_name), .since = 1, .types = {LNR_FLOATS, LNR_ONLY(LNR_INT32)},                     \
    .upgrade = upgrade_recurrent, .imply_rank = imply_recurrent_rank, .infer = infer_recurrent
// clang-format on

const lnr_op lnr_recurrent_ops[] = {
    {
        LAYER("RNN"),
        .inputs = LNR_FORMALS(INPUTS),
        .outputs = LNR_FORMALS(OPTIONAL("Y"), OPTIONAL("Y_h")),
        .parameters = LNR_PARAMETERS(LNR_RECURRENT_PARAMETERS),
    },
    {
        LAYER("GRU"),
        .inputs = LNR_FORMALS(INPUTS),
        .outputs = LNR_FORMALS(OPTIONAL("Y"), OPTIONAL("Y_h")),
        .parameters = LNR_PARAMETERS(LNR_RECURRENT_PARAMETERS, LNR_INT("linear_before_reset", 0)),
    },
    {
        LAYER("LSTM"),
        .inputs = LNR_FORMALS(INPUTS, OPTIONAL("initial_c"), OPTIONAL("P")),
        .outputs = LNR_FORMALS(OPTIONAL("Y"), OPTIONAL("Y_h"), OPTIONAL("Y_c")),
        .parameters = LNR_PARAMETERS(LNR_RECURRENT_PARAMETERS, LNR_INT("input_forget", 0)),
    },
    {0},
};
