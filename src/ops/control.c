// If, Loop, Scan and SequenceMap. Their rules read the types of their subgraphs' outputs, so the
// subgraphs are inferred first.

#include "ops/control.h"

#include "ops/families.h"
#include "ops/operand.h"
#include "ops/steering.h"

// Lining up ---------------------------------------------------------------------------------------

static bool is_batched(const lnr_node *node) {
    return lnr_node_is(node, "lanner.BatchedScan");
}

static lnr_status *check_ports(const lnr_attribute *subgraph, const lnr_control *control) {
    const lnr_graph *graph = subgraph->graph;
    int inputs = control->counters + control->states + control->steps;
    int outputs = control->conditions + control->states + control->results;
    if (graph->input_count - graph->capture_count != inputs || graph->output_count != outputs) {
        return lnr_refuse("%s has %d inputs and %d outputs, but must have %d and %d",
                          subgraph->name, graph->input_count - graph->capture_count,
                          graph->output_count, inputs, outputs);
    }
    return NULL;
}

static lnr_control count_parts(const lnr_node *node) {
    int given = node->input_count - node->capture_count;
    lnr_control control = {.steps = given};
    if (lnr_node_is(node, "If")) {
        control = (lnr_control){.controls = 1};
    } else if (lnr_node_is(node, "Loop")) {
        control = (lnr_control){2, 2, given - 2, .conditions = 1};
    } else if (!lnr_node_is(node, "SequenceMap")) {
        control.controls = is_batched(node);
        control.steps = (int)lnr_clamp(lnr_node_int(node, "num_scan_inputs"), 1, given + 1);
        control.states = given - control.controls - control.steps;
    }
    control.results = node->output_count - control.states;
    return control;
}

lnr_status *lnr_control_of(const lnr_node *node, lnr_control *control) {
    int given = node->input_count - node->capture_count;
    *control = count_parts(node);
    if (control->states < 0 || control->results < 0 || given == 0 ||
        given != control->controls + control->states + control->steps) {
        return lnr_refuse("it has %d inputs and %d outputs, which do not go together", given,
                          node->output_count);
    }
    for (int i = control->controls; i < given; i++) {
        if (!lnr_node_input(node, i)) {
            return lnr_refuse("input %d is missing", i);
        }
    }
    LNR_EACH_SUBGRAPH (each, node) {
        LNR_TRY(check_ports(each, control));
    }
    return NULL;
}

int64_t lnr_control_setting(const lnr_node *node, const char *name, int index) {
    lnr_ints list = lnr_node_ints(node, name);
    return index < list.count ? list.items[index] : 0;
}

static lnr_status *remove_axis(lnr_type *type, int64_t axis, lnr_dim *size) {
    int removed;
    if (type->rank != LNR_UNKNOWN_RANK) {
        LNR_TRY(lnr_infer_axis(axis, type->rank--, &removed));
        *size = type->shape[removed];
        memmove(&type->shape[removed], &type->shape[removed + 1],
                (size_t)(type->rank - removed) * sizeof *size);
    }
    return NULL;
}

// Turns the type of a Scan's state or operand into what its body sees. Leaves `batch` and `length`
// as they are where it does not tell them.
static lnr_status *slice_type(const lnr_node *node, int step, lnr_type *type, lnr_dim *batch,
                              lnr_dim *length) {
    LNR_TRY(is_batched(node) ? remove_axis(type, 0, batch) : NULL);
    return step < 0 ? NULL
                    : remove_axis(type, lnr_control_setting(node, "scan_input_axes", step), length);
}

lnr_status *lnr_control_input_type(const lnr_node *node, const lnr_control *control,
                                   const lnr_graph *subgraph, int index, lnr_type *type) {
    int declared = subgraph->input_count - subgraph->capture_count;
    int operand = index - control->counters;
    if (operand < 0) {
        // As in ONNX Runtime, a body that declares a counter as a vector is given one.
        *type = (lnr_type){index == 0 ? LNR_INT64 : LNR_BOOL, subgraph->inputs[index].rank == 1,
                           .shape = {{1}}};
        return NULL;
    }
    int source = index < declared ? control->controls + operand
                                  : lnr_node_first_capture(node, subgraph) + index - declared;
    *type = lnr_node_input(node, source)->type;
    if (index >= declared || lnr_node_is(node, "Loop")) {
        return NULL;
    }
    if (!lnr_node_is(node, "SequenceMap")) {
        return slice_type(node, operand - control->states, type, &(lnr_dim){0}, &(lnr_dim){0});
    }
    if (type->dtype == LNR_SEQUENCE) {
        *type = lnr_type_of_item(type, node->graph->dims);
    }
    return NULL;
}

// Rules -------------------------------------------------------------------------------------------

// What a subgraph's size is outside it: an integer, or a size of a value that it captures.
static lnr_dim outer_size(const lnr_infer *infer, const lnr_graph *subgraph, lnr_dim size) {
    const lnr_port *captures = subgraph->inputs + subgraph->input_count - subgraph->capture_count;
    const lnr_type *const *outer = infer->inputs + lnr_node_first_capture(infer->node, subgraph);
    for (int i = 0; infer->dims && size.expr && i < subgraph->capture_count; i++) {
        const lnr_type *inner = &captures[i].input->type;
        for (int axis = 0; inner->rank == outer[i]->rank && axis < inner->rank; axis++) {
            if (lnr_dim_equal(inner->shape[axis], size)) {
                return outer[i]->shape[axis];
            }
        }
    }
    return size.expr ? lnr_dim_unknown(infer->dims) : size;
}

static lnr_type output_type(const lnr_infer *infer, const lnr_graph *subgraph, int index) {
    lnr_type type = subgraph->outputs[index].output.value->type;
    for (int axis = 0; axis < type.rank; axis++) {
        type.shape[axis] = outer_size(infer, subgraph, type.shape[axis]);
    }
    return type;
}

// Sets output `index` to all that is true of both types.
static lnr_status *join(const lnr_infer *infer, int index, const lnr_type *a, const lnr_type *b) {
    lnr_type *output = &infer->outputs[index];
    if (infer->dims && lnr_type_kinds_differ(a, b)) {
        return lnr_refuse("output %d may be %s or %s, but must have one type", index,
                          lnr_contents_phrase(a->dtype, a->contents).text,
                          lnr_contents_phrase(b->dtype, b->contents).text);
    }
    *output = a->dtype ? *a : *b;
    output->rank = a->rank == b->rank ? a->rank : LNR_UNKNOWN_RANK;
    for (int axis = 0; axis < output->rank; axis++) {
        if (!lnr_dim_equal(a->shape[axis], b->shape[axis])) {
            output->shape[axis] = lnr_dim_unknown(infer->dims);
        }
    }
    return NULL;
}

static lnr_status *insert_axis(lnr_type *type, int64_t axis, lnr_dim size) {
    int added;
    if (lnr_dtype_in(type->dtype, LNR_CONTAINERS)) {
        return lnr_refuse("the body gives a %s, but only tensors can be stacked",
                          lnr_dtype_name(type->dtype));
    }
    if (type->rank != LNR_UNKNOWN_RANK) {
        LNR_TRY(lnr_infer_rank(type, type->rank + 1));
        LNR_TRY(lnr_infer_axis(axis, type->rank, &added));
        memmove(&type->shape[added + 1], &type->shape[added],
                (size_t)(type->rank - 1 - added) * sizeof size);
        type->shape[added] = size;
    }
    return NULL;
}

// A loop that never runs stacks nothing, and then only the integer sizes of its results hold.
static lnr_status *stack(const lnr_infer *infer, int index, const lnr_value *result, int64_t axis,
                         lnr_dim count) {
    lnr_type *output = &infer->outputs[index];
    *output = result->type;
    for (int i = 0; i < output->rank; i++) {
        output->shape[i] = output->shape[i].expr ? lnr_dim_unknown(infer->dims) : output->shape[i];
    }
    return insert_axis(output, axis, count);
}

static lnr_status *infer_if(lnr_infer *infer) {
    lnr_control control;
    LNR_TRY(lnr_control_of(infer->node, &control));
    for (int i = 0; infer->dims && i < control.results; i++) {
        lnr_type a = output_type(infer, lnr_node_subgraph(infer->node, "then_branch"), i);
        lnr_type b = output_type(infer, lnr_node_subgraph(infer->node, "else_branch"), i);
        LNR_TRY(join(infer, i, &a, &b));
    }
    return lnr_infer_scalar(infer, 0);
}

static lnr_status *infer_loop(lnr_infer *infer) {
    const lnr_graph *body = lnr_node_subgraph(infer->node, "body");
    lnr_control control;
    LNR_TRY(lnr_control_of(infer->node, &control));
    lnr_dtype condition = body->outputs[0].output.value->type.dtype;
    if (condition != LNR_UNKNOWN_DTYPE && condition != LNR_BOOL) {
        return lnr_refuse("the body's condition is %s, but must be bool",
                          lnr_dtype_name(condition));
    }
    for (int i = 0; infer->dims && i < control.states; i++) {
        lnr_type first = *infer->inputs[2 + i], last = output_type(infer, body, 1 + i);
        // A state may start as an optional, and go on as what that would hold.
        if (first.dtype == LNR_OPTIONAL && last.dtype != LNR_OPTIONAL) {
            first = lnr_type_of_item(&first, infer->dims);
        }
        LNR_TRY(join(infer, i, &first, &last));
    }
    lnr_dim count = lnr_dim_unknown(infer->dims);
    for (int i = control.states; i < control.states + control.results; i++) {
        LNR_TRY(stack(infer, i, body->outputs[1 + i].output.value, 0, count));
    }
    LNR_TRY(lnr_infer_scalar(infer, 0));
    return lnr_infer_scalar(infer, 1);
}

// Makes `common`, once it `is_set`, a size that all operands must have.
typedef struct shared_size {
    lnr_dim common;
    bool is_set;
} shared_size;

static lnr_status *share(shared_size *shared, lnr_dim size, int input, const char *noun) {
    if (shared->is_set && lnr_dim_provably_differs(shared->common, size)) {
        return lnr_refuse("input %d has the %s %s, but those before it have %s", input, noun,
                          lnr_dim_phrase(size).text, lnr_dim_phrase(shared->common).text);
    }
    *shared =
        (shared_size){shared->is_set ? lnr_infer_better_known(shared->common, size) : size, true};
    return NULL;
}

static lnr_status *check_settings(const lnr_node *node, const char *name, int wanted) {
    const lnr_attribute *list = lnr_node_attribute(node, name);
    return !list || list->count == wanted
               ? NULL
               : lnr_refuse("%s has %d items, but must have %d", name, (int)list->count, wanted);
}

static lnr_status *infer_scan(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    const lnr_graph *body = lnr_node_subgraph(node, "body");
    lnr_control control;
    LNR_TRY(lnr_control_of(node, &control));
    LNR_TRY(check_settings(node, "scan_input_axes", control.steps));
    LNR_TRY(check_settings(node, "scan_input_directions", control.steps));
    LNR_TRY(check_settings(node, "scan_output_axes", control.results));
    LNR_TRY(check_settings(node, "scan_output_directions", control.results));

    shared_size batch = {0}, length = {0};
    for (int i = 0; i < control.states + control.steps; i++) {
        int input = control.controls + i;
        lnr_type first = *infer->inputs[input];
        lnr_dim own_batch = lnr_dim_unknown(infer->dims), own_length = lnr_dim_unknown(infer->dims);
        LNR_TRY(slice_type(node, i - control.states, &first, &own_batch, &own_length));
        LNR_TRY(share(&batch, own_batch, input, "batch size"));
        if (i < control.states) {
            lnr_type last = output_type(infer, body, i);
            LNR_TRY(join(infer, i, &first, &last));
        } else {
            LNR_TRY(share(&length, own_length, input, "length"));
        }
    }
    for (int i = 0; i < control.results; i++) {
        LNR_TRY(stack(infer, control.states + i, body->outputs[control.states + i].output.value,
                      lnr_control_setting(node, "scan_output_axes", i), length.common));
    }
    for (int i = 0; is_batched(node) && i < node->output_count; i++) {
        LNR_TRY(insert_axis(&infer->outputs[i], 0, batch.common));
    }
    return is_batched(node) ? lnr_infer_vector(infer, 0, batch.common, "sequence") : NULL;
}

static lnr_status *upgrade_scan(lnr_node *node, int64_t opset) {
    const lnr_attribute *directions = lnr_node_attribute(node, "directions");
    if (opset == 8) {
        node->op_name = "lanner.BatchedScan";
    }
    if (opset == 8 && directions) {
        lnr_attribute renamed = *directions;
        renamed.name = "scan_input_directions";
        lnr_node_remove_attribute(node, "directions");
        lnr_node_set_attribute(node, renamed);
    }
    return lnr_graph_status(node->graph);
}

static lnr_status *infer_map(lnr_infer *infer) {
    const lnr_graph *body = lnr_node_subgraph(infer->node, "body");
    lnr_control control;
    LNR_TRY(lnr_control_of(infer->node, &control));
    shared_size length = {lnr_dim_unknown(infer->dims)};
    for (int i = 0; i < control.steps; i++) {
        const lnr_type *input = infer->inputs[i];
        LNR_TRY(input->dtype == LNR_SEQUENCE && input->rank == 1
                    ? share(&length, input->shape[0], i, "length")
                    : NULL);
    }
    for (int i = 0; i < control.results; i++) {
        lnr_dtype dtype = body->outputs[i].output.value->type.dtype;
        if (lnr_dtype_in(dtype, LNR_CONTAINERS)) {
            return lnr_refuse("the body gives a %s, but must give tensors", lnr_dtype_name(dtype));
        }
        infer->outputs[i] =
            (lnr_type){LNR_SEQUENCE, 1, .shape = {length.common}, .contents = {{dtype}}};
    }
    return NULL;
}

// The start of a row. T is the type of whatever passes through, and U and V those of the controls.
#define CONTROL(op_name, opset, rule, ...)                                                         \
    .name = (op_name), .since = (opset), .infer = (rule),                                          \
    .flags = LNR_CONTROL | LNR_SIZED_BY_DATA | LNR_IMPURE | LNR_ANY_RANK,                          \
    .outputs = LNR_FORMALS({"outputs", LNR_T, ANY_NUMBER}), .types = {LNR_ANY_VALUE, __VA_ARGS__}

enum { ANY_NUMBER = LNR_OMISSIBLE | LNR_VARIADIC | LNR_UNTIED };

#define SCAN_PARAMETERS                                                                            \
    LNR_NEEDS("body", GRAPH), LNR_NEEDS("num_scan_inputs", INT),                                   \
        LNR_MAYBE("scan_input_directions", INTS)

const lnr_op lnr_control_ops[] = {
    {
        CONTROL("If", 1, infer_if, LNR_ONLY(LNR_BOOL)),
        .inputs = LNR_FORMALS({"cond", LNR_U}, {"captures", LNR_T, ANY_NUMBER}),
        .parameters =
            LNR_PARAMETERS(LNR_NEEDS("then_branch", GRAPH), LNR_NEEDS("else_branch", GRAPH)),
    },
    {
        CONTROL("Loop", 1, infer_loop, LNR_ONLY(LNR_INT64), LNR_ONLY(LNR_BOOL)),
        .inputs = LNR_FORMALS({"M", LNR_U, LNR_OMISSIBLE}, {"cond", LNR_V, LNR_OMISSIBLE},
                              {"v_initial", LNR_T, ANY_NUMBER}),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("body", GRAPH)),
    },
    {
        CONTROL("Scan", 8, infer_scan, 0),
        .inputs = LNR_FORMALS({"initial_state_and_scan_inputs", LNR_T, ANY_NUMBER}),
        .parameters = LNR_PARAMETERS(SCAN_PARAMETERS, LNR_MAYBE("scan_input_axes", INTS),
                                     LNR_MAYBE("scan_output_axes", INTS),
                                     LNR_MAYBE("scan_output_directions", INTS)),
        .upgrade = upgrade_scan,
    },
    {
        CONTROL("lanner.BatchedScan", 0, infer_scan, LNR_ONLY(LNR_INT64)),
        .inputs = LNR_FORMALS({"sequence_lens", LNR_U, LNR_OMISSIBLE},
                              {"initial_state_and_scan_inputs", LNR_T, ANY_NUMBER}),
        .parameters = LNR_PARAMETERS(SCAN_PARAMETERS),
    },
    {
        CONTROL("SequenceMap", 17, infer_map, LNR_ONLY(LNR_SEQUENCE)),
        .inputs = LNR_FORMALS({"input_sequence", LNR_U}, {"additional_inputs", LNR_T, ANY_NUMBER}),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("body", GRAPH)),
    },
    {0},
};
