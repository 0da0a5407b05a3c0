// Spells Einsum out. Each operand loses its diagonals and the axes that only it has, and then they
// are multiplied from left to right, each label being summed as soon as nothing later needs it:
//
//     "bqhd,bkhd->bhqk"    MatMul(Transpose(A) as [b, h, q, d], Transpose(B) as [b, h, d, k])

#include "base/memory.h"
#include "ops/equation.h"
#include "ops/expand.h"

typedef struct operand {
    lnr_value *value; // NULL once a step has failed.
    lnr_subscripts axes;
    lnr_labels later; // The labels of the operands after this one, and of the output.
} operand;

// Labels ------------------------------------------------------------------------------------------

static lnr_labels labels_of(const operand *x) {
    return lnr_subscripts_labels(&x->axes);
}

// Those of the axes that have one of the labels, in their order.
static lnr_subscripts among(lnr_subscripts axes, lnr_labels labels) {
    lnr_subscripts chosen = {0};
    for (int axis = 0; axis < axes.rank; axis++) {
        if (labels & LNR_LABEL(axes.labels[axis])) {
            chosen.labels[chosen.rank++] = axes.labels[axis];
        }
    }
    return chosen;
}

static lnr_subscripts joined(lnr_subscripts first, lnr_subscripts second) {
    for (int axis = 0; axis < second.rank; axis++) {
        first.labels[first.rank++] = second.labels[axis];
    }
    return first;
}

// Sizes -------------------------------------------------------------------------------------------

// As a vector of one element. The passes turn what is not constant into a closed form.
static lnr_value *size_of(lnr_expansion *expansion, const operand *x, int label) {
    int axis = lnr_subscripts_find(&x->axes, label);
    if (x->value && lnr_dim_is_int(x->value->type.shape[axis])) {
        return LNR_EXPAND_INTS(expansion, x->value->type.shape[axis].value);
    }
    return lnr_expand(expansion, "Shape", LNR_INPUTS(x->value),
                      LNR_WITH(LNR_SET_INT("start", axis), LNR_SET_INT("end", axis + 1)));
}

static lnr_value *span_of(lnr_expansion *expansion, const operand *x, lnr_subscripts axes) {
    lnr_value *span = LNR_EXPAND_INTS(expansion, 1);
    for (int axis = 0; axis < axes.rank; axis++) {
        span = LNR_EXPAND(expansion, "Mul", span, size_of(expansion, x, axes.labels[axis]));
    }
    return span;
}

typedef struct shape {
    lnr_value *sizes[LNR_MAX_RANK];
    int rank;
} shape;

static void append_sizes(lnr_expansion *expansion, shape *to, const operand *x,
                         lnr_subscripts axes) {
    for (int axis = 0; axis < axes.rank; axis++) {
        to->sizes[to->rank++] = size_of(expansion, x, axes.labels[axis]);
    }
}

static lnr_value *vector_of(lnr_expansion *expansion, const shape *sizes) {
    return sizes->rank == 0 ? lnr_expand_ints(expansion, NULL, 0)
                            : lnr_expand(expansion, "Concat", sizes->sizes, (size_t)sizes->rank,
                                         LNR_WITH(LNR_SET_INT("axis", 0)));
}

// Steps -------------------------------------------------------------------------------------------

static lnr_value *reshape(lnr_expansion *expansion, lnr_value *value, const shape *sizes) {
    return lnr_expand_reshape(expansion, value, vector_of(expansion, sizes));
}

// One that moves nothing is still added, because it holds a value of unknown rank to this one.
static lnr_value *transpose(lnr_expansion *expansion, lnr_value *value, const int64_t *order,
                            int rank) {
    if (rank == 0) {
        return reshape(expansion, value, &(shape){0});
    }
    lnr_attribute perm = {"perm", LNR_ATTRIBUTE_INTS, rank, {.integers = order}};
    return lnr_expand(expansion, "Transpose", LNR_INPUTS(value), LNR_WITH(perm));
}

// Puts the axes in the given order. Those that share a label keep theirs.
static void arrange(lnr_expansion *expansion, operand *x, lnr_subscripts wanted) {
    int64_t order[LNR_MAX_RANK];
    for (int axis = 0; axis < wanted.rank; axis++) {
        order[axis] = lnr_subscripts_find(&x->axes, wanted.labels[axis]);
        x->axes.labels[order[axis]] = LNR_LABELS;
    }
    x->value = transpose(expansion, x->value, order, wanted.rank);
    x->axes = wanted;
}

// With its k axes last and flattened, the diagonal is every (1 + n + ... + n^(k-1))th element.
static void take_diagonal(lnr_expansion *expansion, operand *x, int label) {
    lnr_subscripts others = among(x->axes, ~LNR_LABEL(label));
    lnr_subscripts same = among(x->axes, LNR_LABEL(label));
    arrange(expansion, x, joined(others, same));
    lnr_value *one = LNR_EXPAND_INTS(expansion, 1), *size = size_of(expansion, x, label);
    lnr_value *step = one;
    for (int i = 1; i < same.rank; i++) {
        step = LNR_EXPAND(expansion, "Add", LNR_EXPAND(expansion, "Mul", step, size), one);
    }
    shape flat = {0};
    append_sizes(expansion, &flat, x, others);
    flat.sizes[flat.rank++] = span_of(expansion, x, same);
    x->value = LNR_EXPAND(expansion, "Slice", reshape(expansion, x->value, &flat),
                          LNR_EXPAND_INTS(expansion, 0), LNR_EXPAND_INTS(expansion, INT64_MAX),
                          LNR_EXPAND_INTS(expansion, -1), step);
    x->axes.rank = flat.rank;
}

// Leaves one axis for each of the labels in `kept`, and sums over the rest.
static void simplify(lnr_expansion *expansion, operand *x, lnr_labels kept) {
    if (x->value && x->value->type.rank == LNR_UNKNOWN_RANK) {
        arrange(expansion, x, x->axes);
    }
    for (int label = 0; label < LNR_LABELS; label++) {
        if (among(x->axes, LNR_LABEL(label)).rank > 1) {
            take_diagonal(expansion, x, label);
        }
    }
    lnr_subscripts summed = among(x->axes, ~kept);
    int64_t axes[LNR_MAX_RANK];
    for (int i = 0; i < summed.rank; i++) {
        axes[i] = lnr_subscripts_find(&x->axes, summed.labels[i]);
    }
    if (summed.rank > 0) {
        lnr_value *list = lnr_expand_ints(expansion, axes, (size_t)summed.rank);
        x->value = lnr_expand(expansion, "ReduceSum", LNR_INPUTS(x->value, list),
                              LNR_WITH(LNR_SET_INT("keepdims", 0)));
        x->axes = among(x->axes, kept);
    }
}

// Products ----------------------------------------------------------------------------------------

// Gives the operand all of the wanted axes, with a size of 1 for those that it lacks.
static lnr_value *align(lnr_expansion *expansion, operand x, lnr_subscripts wanted) {
    int64_t lacking[LNR_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < wanted.rank; axis++) {
        if (lnr_subscripts_find(&x.axes, wanted.labels[axis]) < 0) {
            lacking[count++] = axis;
        }
    }
    arrange(expansion, &x, among(wanted, labels_of(&x)));
    return count ? LNR_EXPAND(expansion, "Unsqueeze", x.value,
                              lnr_expand_ints(expansion, lacking, count))
                 : x.value;
}

static void multiply_elements(lnr_expansion *expansion, operand *a, const operand *b) {
    lnr_subscripts all = joined(a->axes, among(b->axes, ~labels_of(a)));
    lnr_value *left = align(expansion, *a, all), *right = align(expansion, *b, all);
    a->value = LNR_EXPAND(expansion, "Mul", left, right);
    a->axes = all;
}

// MatMul does not broadcast along the axis that it sums, so a size there that may be 1 is stretched
// to the other operand's. Where they turn out equal, that costs nothing.
static void stretch(lnr_expansion *expansion, operand *x, const operand *other, lnr_labels summed) {
    if (!x->value || !other->value) {
        return;
    }
    lnr_labels doubtful = 0;
    for (int axis = 0; axis < x->axes.rank; axis++) {
        int label = x->axes.labels[axis], other_axis = lnr_subscripts_find(&other->axes, label);
        lnr_dim size = x->value->type.shape[axis];
        if (summed & LNR_LABEL(label) && !lnr_dim_provably_differs(size, lnr_dim_of(1)) &&
            !lnr_dim_equal(size, other->value->type.shape[other_axis])) {
            doubtful |= LNR_LABEL(label);
        }
    }
    shape target = {0};
    for (int axis = 0; doubtful && axis < x->axes.rank; axis++) {
        int label = x->axes.labels[axis];
        target.sizes[target.rank++] = doubtful & LNR_LABEL(label) ? size_of(expansion, other, label)
                                                                  : LNR_EXPAND_INTS(expansion, 1);
    }
    if (doubtful) {
        x->value = LNR_EXPAND(expansion, "Expand", x->value, vector_of(expansion, &target));
    }
}

static lnr_value *merge_axes(lnr_expansion *expansion, operand x, lnr_subscripts batch,
                             lnr_subscripts rows, lnr_subscripts columns) {
    arrange(expansion, &x, joined(batch, joined(rows, columns)));
    if (rows.rank == 1 && columns.rank == 1) {
        return x.value;
    }
    shape merged = {0};
    append_sizes(expansion, &merged, &x, batch);
    merged.sizes[merged.rank++] = span_of(expansion, &x, rows);
    merged.sizes[merged.rank++] = span_of(expansion, &x, columns);
    return reshape(expansion, x.value, &merged);
}

// Merging axes needs a copy unless they are in order already, but MatMul can read matrices
// transposed. So rows that lie last are merged there, and swapped afterwards.
static lnr_value *as_matrices(lnr_expansion *expansion, const operand *x, lnr_subscripts batch,
                              lnr_subscripts rows, lnr_subscripts columns) {
    bool rows_are_last = lnr_subscripts_find(&rows, x->axes.labels[x->axes.rank - 1]) >= 0;
    if (!rows_are_last) {
        return merge_axes(expansion, *x, batch, rows, columns);
    }
    int64_t order[LNR_MAX_RANK];
    for (int axis = 0; axis < batch.rank; axis++) {
        order[axis] = axis;
    }
    order[batch.rank] = batch.rank + 1;
    order[batch.rank + 1] = batch.rank;
    lnr_subscripts outer = columns, inner = rows;
    return transpose(expansion, merge_axes(expansion, *x, batch, outer, inner), order,
                     batch.rank + 2);
}

// Replaces `a` with its product with `b`.
static void contract(lnr_expansion *expansion, operand *a, operand *b) {
    lnr_labels shared = labels_of(a) & labels_of(b), summed = shared & ~b->later;
    if (!summed) {
        multiply_elements(expansion, a, b);
        return;
    }
    stretch(expansion, a, b, summed);
    stretch(expansion, b, a, summed);
    lnr_subscripts batch = among(a->axes, shared & ~summed), depth = among(a->axes, summed);
    lnr_subscripts rows = among(a->axes, ~shared), columns = among(b->axes, ~shared);
    lnr_value *left = as_matrices(expansion, a, batch, rows, depth);
    lnr_value *right = as_matrices(expansion, b, batch, depth, columns);
    operand product = {LNR_EXPAND(expansion, "MatMul", left, right),
                       joined(batch, joined(rows, columns))};
    if (rows.rank != 1 || columns.rank != 1) {
        shape parted = {0};
        append_sizes(expansion, &parted, &product, batch);
        append_sizes(expansion, &parted, a, rows);
        append_sizes(expansion, &parted, b, columns);
        product.value = reshape(expansion, product.value, &parted);
    }
    *a = product;
}

// The whole ---------------------------------------------------------------------------------------

// Whether every product stays within the largest rank.
static bool fits(const operand *operands, int count) {
    lnr_labels held = labels_of(&operands[0]) & operands[0].later;
    for (const operand *next = operands + 1; next < operands + count; next++) {
        int batch_rank = __builtin_popcountll(held & labels_of(next) & next->later);
        bool sums = held & ~next->later;
        held = (held | labels_of(next)) & next->later;
        if ((sums && batch_rank + 2 > LNR_MAX_RANK) || __builtin_popcountll(held) > LNR_MAX_RANK) {
            return false;
        }
    }
    return true;
}

// Narrow floats would be rounded after each step, and MatMul has no narrow integers.
static lnr_dtype working_dtype(lnr_dtype dtype) {
    if (lnr_dtype_size(dtype) >= sizeof(float)) {
        return dtype;
    }
    return lnr_dtype_in(dtype, LNR_FLOATS) ? LNR_FLOAT32 : LNR_INT32;
}

static lnr_status *read_operands(const lnr_node *node, operand *operands, lnr_subscripts *output) {
    lnr_equation equation = lnr_equation_of(node);
    for (int i = 0; i < node->input_count; i++) {
        operands[i].value = lnr_node_input(node, i);
        LNR_TRY(
            lnr_equation_read_input(&equation, operands[i].value->type.rank, &operands[i].axes));
    }
    LNR_TRY(lnr_equation_read_output(&equation, output));
    lnr_labels later = lnr_subscripts_labels(output);
    for (int i = node->input_count - 1; i >= 0; i--) {
        operands[i].later = later;
        later |= labels_of(&operands[i]);
    }
    return NULL;
}

void lnr_expand_einsum(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    const lnr_type *type = &node->outputs[0]->type;
    if (type->rank == LNR_UNKNOWN_RANK || type->dtype == LNR_UNKNOWN_DTYPE) {
        return;
    }
    lnr_subscripts output = {0};
    operand *operands = lnr_allocate_zeroed((size_t)node->input_count, sizeof *operands);
    expansion->status = operands ? read_operands(node, operands, &output) : lnr_out_of_memory();
    if (operands && !expansion->status && fits(operands, node->input_count)) {
        operand *result = &operands[0];
        for (operand *x = operands; x < operands + node->input_count; x++) {
            x->value = lnr_expand_cast(expansion, x->value, working_dtype(type->dtype));
            simplify(expansion, x, x == result ? x->later : x->later | labels_of(result));
            if (x != result) {
                contract(expansion, result, x);
            }
        }
        arrange(expansion, result, output);
        lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, result->value, type->dtype));
    }
    lnr_free(operands);
}
