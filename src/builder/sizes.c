// Computes sizes with standard operators.
//
// A list of sizes is cut into the longest runs that can be read from some value's shape. A size
// that no value has is put together as its expression says, from vectors of one element.

#include "builder/sizes.h"

#include "ir/dim_expr.h"

// A list of sizes: neighbouring axes of a value, or a vector that has been computed, or both.
typedef struct lnr_size_source {
    const lnr_dim *dims;
    lnr_value *value;
    int axis;
    lnr_value *vector;
    struct lnr_size_source *next; // Among single axes, in the order of their offers.
} source;

static source *find(const lnr_sizer *sizer, const lnr_dim *dims, int64_t count) {
    return lnr_map_get(&sizer->runs, dims, (size_t)count * sizeof *dims);
}

static source *add_source(lnr_sizer *sizer, const lnr_dim *dims, int64_t count) {
    source *added = LNR_ARENA_NEW(&sizer->arena, source, 1);
    const lnr_dim *key = lnr_arena_copy(&sizer->arena, dims, (size_t)count, sizeof *dims);
    if (!added || !key || !lnr_map_put(&sizer->runs, key, (size_t)count * sizeof *key, added)) {
        lnr_builder_check(sizer->builder, lnr_out_of_memory());
        return NULL;
    }
    added->dims = key;
    return added;
}

static lnr_value *remember(lnr_sizer *sizer, const lnr_dim *dims, int64_t count,
                           lnr_value *vector) {
    source *added = vector ? add_source(sizer, dims, count) : NULL;
    if (added) {
        added->vector = vector;
    }
    return vector;
}

static int64_t leading_integers(const lnr_dim *dims, int64_t count) {
    int64_t length = 0;
    while (length < count && lnr_dim_is_int(dims[length])) {
        length++;
    }
    return length;
}

static void offer_run(lnr_sizer *sizer, lnr_value *value, int axis, int count) {
    const lnr_dim *dims = &value->type.shape[axis];
    bool is_new = leading_integers(dims, count) < count && !find(sizer, dims, count);
    source *added = is_new ? add_source(sizer, dims, count) : NULL;
    if (!added) {
        return;
    }
    added->value = value;
    added->axis = axis;
    if (count == 1) {
        *(sizer->last ? &sizer->last->next : &sizer->first) = added;
        sizer->last = added;
    }
}

void lnr_sizer_offer(lnr_sizer *sizer, lnr_value *value) {
    if (!value || value->type.dtype == LNR_MAP || value->type.dtype == LNR_OPTIONAL) {
        return;
    }
    for (int axis = 0; axis < value->type.rank; axis++) {
        for (int count = 1; axis + count <= value->type.rank; count++) {
            offer_run(sizer, value, axis, count);
        }
    }
}

void lnr_sizer_release(lnr_sizer *sizer) {
    lnr_map_release(&sizer->runs);
    lnr_arena_release(&sizer->arena);
}

static lnr_value *read_source(lnr_sizer *sizer, source *from, int64_t count) {
    if (from->vector) {
        return from->vector;
    }
    if (from->value->type.dtype == LNR_SEQUENCE) {
        lnr_value *length = lnr_emit(sizer->builder, "SequenceLength", &from->value, 1, NULL);
        lnr_value *axes = lnr_emit_ints(sizer->builder, &(int64_t){0}, 1);
        from->vector = lnr_emit(sizer->builder, "Unsqueeze", LNR_INPUTS(length, axes), NULL);
        return from->vector;
    }
    lnr_attribute limits[3] = {{0}}, *limit = limits;
    if (from->axis > 0) {
        *limit++ = (lnr_attribute)LNR_SET_INT("start", from->axis);
    }
    if (from->axis + count < from->value->type.rank) {
        *limit = (lnr_attribute)LNR_SET_INT("end", from->axis + count);
    }
    from->vector = lnr_emit(sizer->builder, "Shape", LNR_INPUTS(from->value), limits);
    return from->vector;
}

// What can be computed ----------------------------------------------------------------------------
//
// These functions, and those of the next section, recurse as deeply as an expression nests, which
// its pool limits.
// NOLINTBEGIN(misc-no-recursion)

static lnr_dim dim_of_terms(lnr_dim_pool *pool, const lnr_term *terms, int count) {
    lnr_polynomial sum = {0};
    for (int i = 0; i < count; i++) {
        lnr_polynomial_add_term(&sum, terms[i]);
    }
    return lnr_dim_intern(pool, &sum, lnr_polynomial_bounds(&sum));
}

static lnr_dim dim_of_atom(lnr_dim_pool *pool, const lnr_atom *atom) {
    return dim_of_terms(pool, &(lnr_term){1, {atom}}, 1);
}

// Whether the dimension follows from sizes that are at hand, without solving for any.
static bool is_at_hand(const lnr_sizer *sizer, lnr_dim dim) {
    if (lnr_dim_is_int(dim) || find(sizer, &dim, 1)) {
        return true;
    }
    const lnr_atom *atom = lnr_dim_atom(dim);
    bool all = !atom || atom->count > 0;
    for (int i = 0; all && atom && i < atom->count; i++) {
        all = is_at_hand(sizer, atom->operands[i]);
    }
    for (int i = 0; !atom && i < dim.expr->count; i++) {
        const lnr_term *term = &dim.expr->terms[i];
        for (int j = 0; all && j < lnr_term_degree(term); j++) {
            all = is_at_hand(sizer, dim_of_atom(dim.expr->pool, term->factors[j]));
        }
    }
    return all;
}

// whole = factor*atom + rest, where `whole` is an axis and `rest` is at hand.
typedef struct equation {
    lnr_dim whole, rest;
    int64_t factor;
} equation;

static bool find_equation(const lnr_sizer *sizer, lnr_dim atom, equation *found) {
    for (const source *axis = sizer->first; axis; axis = axis->next) {
        const lnr_expr *whole = axis->dims->expr;
        for (int i = 0; i < whole->count; i++) {
            if (lnr_term_atom(&whole->terms[i]) != lnr_dim_atom(atom)) {
                continue;
            }
            int64_t factor = whole->terms[i].coefficient;
            lnr_dim rest = lnr_dim_sub(*axis->dims, lnr_dim_mul(atom, lnr_dim_of(factor)));
            if (is_at_hand(sizer, rest)) {
                *found = (equation){*axis->dims, rest, factor};
                return true;
            }
        }
    }
    return false;
}

// Expressions -------------------------------------------------------------------------------------

static lnr_value *emit_size(lnr_sizer *sizer, lnr_dim dim);

static lnr_value *emit_integer(lnr_sizer *sizer, int64_t integer) {
    return emit_size(sizer, lnr_dim_of(integer));
}

static lnr_value *apply(lnr_sizer *sizer, const char *op_name, lnr_value *a, lnr_value *b) {
    return lnr_emit(sizer->builder, op_name, LNR_INPUTS(a, b), NULL);
}

static lnr_value *emit_floor_div(lnr_sizer *sizer, lnr_dim numerator, lnr_dim divisor) {
    lnr_value *top = emit_size(sizer, numerator), *bottom = emit_size(sizer, divisor);
    int64_t least_divisor = lnr_bounds_of(divisor).low;
    if (least_divisor == 0) {
        // An empty tensor must not make another engine divide by zero.
        bottom = apply(sizer, "Max", bottom, emit_integer(sizer, 1));
    }
    if (least_divisor < 0 || lnr_bounds_of(numerator).low < 0) {
        // Div rounds towards zero, but Mod takes the divisor's sign.
        top = apply(sizer, "Sub", top, apply(sizer, "Mod", top, bottom));
    }
    return apply(sizer, "Div", top, bottom);
}

static lnr_value *emit_choice(lnr_sizer *sizer, const lnr_atom *atom) {
    lnr_value *result = emit_size(sizer, atom->operands[0]);
    for (int i = 1; i < atom->count; i++) {
        lnr_value *operand = emit_size(sizer, atom->operands[i]);
        if (atom->kind == LNR_ATOM_BROADCAST) {
            lnr_value *stretches = apply(sizer, "Equal", result, emit_integer(sizer, 1));
            result =
                lnr_emit(sizer->builder, "Where", LNR_INPUTS(stretches, operand, result), NULL);
        } else {
            result = apply(sizer, atom->kind == LNR_ATOM_MIN ? "Min" : "Max", result, operand);
        }
    }
    return result;
}

static lnr_value *emit_solution(lnr_sizer *sizer, const equation *solved) {
    lnr_value *result = emit_size(sizer, solved->whole);
    if (!lnr_dim_is(solved->rest, 0)) {
        result = apply(sizer, "Sub", result, emit_size(sizer, solved->rest));
    }
    return solved->factor == 1 ? result
                               : apply(sizer, "Div", result, emit_integer(sizer, solved->factor));
}

static lnr_value *emit_atom(lnr_sizer *sizer, lnr_dim dim) {
    const lnr_atom *atom = lnr_dim_atom(dim);
    equation solved;
    if (!is_at_hand(sizer, dim) && find_equation(sizer, dim, &solved)) {
        return emit_solution(sizer, &solved);
    }
    if (atom->kind == LNR_ATOM_FLOOR_DIV) {
        return emit_floor_div(sizer, atom->operands[0], atom->operands[1]);
    }
    if (atom->count > 0) {
        return emit_choice(sizer, atom);
    }
    lnr_builder_check(
        sizer->builder,
        atom->kind == LNR_ATOM_SYMBOL
            ? lnr_refuse("the size \"%s\" does not follow from the shape of any input", atom->name)
            : lnr_refuse("an unknown size does not follow from any value's shape"));
    return NULL;
}

static lnr_value *emit_product(lnr_sizer *sizer, lnr_dim_pool *pool, lnr_term term) {
    lnr_dim last = lnr_dim_of(term.coefficient);
    if (term.coefficient == 1) {
        const lnr_atom **factor = &term.factors[lnr_term_degree(&term) - 1];
        last = dim_of_atom(pool, *factor);
        *factor = NULL;
    }
    term.coefficient = 1;
    lnr_value *others = emit_size(sizer, dim_of_terms(pool, &term, 1));
    return apply(sizer, "Mul", others, emit_size(sizer, last));
}

static lnr_value *emit_sum(lnr_sizer *sizer, const lnr_expr *sum) {
    lnr_term last = sum->terms[sum->count - 1];
    bool subtracts = last.coefficient < 0 && last.coefficient != INT64_MIN;
    last.coefficient = subtracts ? -last.coefficient : last.coefficient;
    lnr_value *others = emit_size(sizer, dim_of_terms(sum->pool, sum->terms, sum->count - 1));
    return apply(sizer, subtracts ? "Sub" : "Add", others,
                 emit_size(sizer, dim_of_terms(sum->pool, &last, 1)));
}

static lnr_value *emit_size(lnr_sizer *sizer, lnr_dim dim) {
    source *known = find(sizer, &dim, 1);
    if (known) {
        return read_source(sizer, known, 1);
    }
    if (!lnr_builder_check(sizer->builder, NULL)) {
        return NULL;
    }
    const lnr_expr *expr = dim.expr;
    return remember(sizer, &dim, 1,
                    !expr               ? lnr_emit_ints(sizer->builder, &dim.value, 1)
                    : lnr_dim_atom(dim) ? emit_atom(sizer, dim)
                    : expr->count == 1  ? emit_product(sizer, expr->pool, expr->terms[0])
                                        : emit_sum(sizer, expr));
}

// NOLINTEND(misc-no-recursion)

// Lists -------------------------------------------------------------------------------------------

static lnr_value *emit_integers(lnr_sizer *sizer, const lnr_dim *dims, int64_t count) {
    int64_t *items = LNR_ARENA_NEW(&sizer->arena, int64_t, (size_t)count);
    if (!lnr_builder_check(sizer->builder, items ? NULL : lnr_out_of_memory())) {
        return NULL;
    }
    for (int64_t i = 0; items && i < count; i++) {
        items[i] = dims[i].value;
    }
    return remember(sizer, dims, count, lnr_emit_ints(sizer->builder, items, count));
}

// Emits as many of the first sizes as one vector can hold, and sets `length` to their number.
static lnr_value *emit_piece(lnr_sizer *sizer, const lnr_dim *dims, int64_t count,
                             int64_t *length) {
    int64_t integers = leading_integers(dims, count);
    // A run that begins with integers would need a Shape of its own, unless it is the whole list.
    int64_t longest = integers ? integers : lnr_min(count, LNR_MAX_RANK);
    for (*length = longest; *length >= lnr_max(integers, 1); --*length) {
        source *run = find(sizer, dims, *length);
        if (run) {
            return read_source(sizer, run, *length);
        }
    }
    *length = lnr_max(integers, 1);
    return integers ? emit_integers(sizer, dims, integers) : emit_size(sizer, dims[0]);
}

lnr_value *lnr_sizer_emit(lnr_sizer *sizer, const lnr_dim *dims, int64_t count) {
    if (count == 0) {
        return lnr_emit_ints(sizer->builder, NULL, 0);
    }
    source *whole = find(sizer, dims, count);
    if (whole) {
        return read_source(sizer, whole, count);
    }
    lnr_value **pieces = LNR_ARENA_NEW(&sizer->arena, lnr_value *, (size_t)count);
    if (!pieces) {
        lnr_builder_check(sizer->builder, lnr_out_of_memory());
        return NULL;
    }
    size_t piece_count = 0;
    for (int64_t done = 0, length; done < count; done += length) {
        pieces[piece_count++] = emit_piece(sizer, dims + done, count - done, &length);
    }
    if (piece_count == 1) {
        return pieces[0];
    }
    const lnr_attribute *along_the_list = LNR_WITH(LNR_SET_INT("axis", 0));
    return remember(sizer, dims, count,
                    lnr_emit(sizer->builder, "Concat", pieces, piece_count, along_the_list));
}

lnr_value *lnr_emit_dims(lnr_builder *builder, const lnr_dim *dims, int64_t count,
                         lnr_value *hint) {
    lnr_graph *graph = builder->graph;
    lnr_sizer sizer = {builder};
    lnr_sizer_offer(&sizer, hint);
    for (int i = 0; i < graph->input_count; i++) {
        lnr_sizer_offer(&sizer, graph->inputs[i].input);
    }
    // A size that depends on data is known only to the values that have it.
    bool needs_more = false;
    for (int64_t i = 0; i < count; i++) {
        needs_more |= !lnr_dim_is_evaluable(dims[i]) && !is_at_hand(&sizer, dims[i]);
    }
    for (lnr_node *node = graph->first; needs_more && node != builder->before; node = node->next) {
        for (int i = 0; i < node->output_count; i++) {
            lnr_sizer_offer(&sizer, node->outputs[i]);
        }
    }
    lnr_value *vector = lnr_sizer_emit(&sizer, dims, count);
    lnr_sizer_release(&sizer);
    return lnr_builder_check(builder, NULL) ? vector : NULL;
}
