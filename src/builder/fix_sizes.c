// Gives numbers to the free sizes of a graph's inputs.

#include "builder/fix_sizes.h"

#include <inttypes.h>

#include "ir/dim_expr.h"

typedef struct fixer {
    lnr_graph *graph;
    const char *const *names;
    const int64_t *sizes;
    size_t count;
    lnr_strictness strictness;

    lnr_dim_pool *pool; // Its own, since the passes number the symbols of the graph's.
    lnr_map met;        // The names that the ports have been seen to answer to.
    lnr_text list;      // Those of them that are worth telling the user.
} fixer;

// Gives the size that was asked for under a name, which must last as long as the fixer, or NULL.
static const int64_t *look_up(fixer *fix, const char *name, bool worth_telling) {
    if (!lnr_map_get(&fix->met, name, strlen(name))) {
        fix->list.exhausted |= !lnr_map_put(&fix->met, name, strlen(name), fix);
        if (worth_telling) {
            lnr_text_append(&fix->list, "%s\"%s\"", fix->list.length ? ", " : "", name);
        }
    }
    for (size_t i = 0; i < fix->count; i++) {
        if (strcmp(fix->names[i], name) == 0) {
            return &fix->sizes[i];
        }
    }
    return NULL;
}

// NOLINTBEGIN(misc-no-recursion): the pool limits how deeply expressions nest.

static lnr_dim substitute(fixer *fix, lnr_dim dim);

static lnr_dim substitute_in_atom(fixer *fix, const lnr_atom *atom) {
    static lnr_dim (*const operations[])(lnr_dim, lnr_dim) = {
        [LNR_ATOM_FLOOR_DIV] = lnr_dim_floor_div,
        [LNR_ATOM_MIN] = lnr_dim_min,
        [LNR_ATOM_MAX] = lnr_dim_max,
        [LNR_ATOM_BROADCAST] = lnr_dim_broadcast,
    };
    if (atom->count == 0) {
        bool is_named = atom->kind == LNR_ATOM_SYMBOL;
        const int64_t *size = is_named ? look_up(fix, atom->name, true) : NULL;
        lnr_polynomial itself = {1, .terms = {{1, {atom}}}};
        return size ? lnr_dim_of(*size) : lnr_dim_intern(fix->pool, &itself, atom->bounds);
    }
    lnr_dim result = substitute(fix, atom->operands[0]);
    for (int i = 1; i < atom->count; i++) {
        result = operations[atom->kind](result, substitute(fix, atom->operands[i]));
    }
    return result;
}

static lnr_dim substitute(fixer *fix, lnr_dim dim) {
    lnr_dim sum = lnr_dim_of(dim.value);
    for (int i = 0; dim.expr && i < dim.expr->count; i++) {
        const lnr_term *term = &dim.expr->terms[i];
        lnr_dim product = lnr_dim_of(term->coefficient);
        for (int j = 0; j < lnr_term_degree(term); j++) {
            product = lnr_dim_mul(product, substitute_in_atom(fix, term->factors[j]));
        }
        sum = lnr_dim_add(sum, product);
    }
    return sum;
}

// NOLINTEND(misc-no-recursion)

// Gives the formatted text a place in the graph, and releases it.
static const char *keep_text(lnr_graph *graph, lnr_text *text) {
    graph->arena.exhausted |= text->exhausted;
    const char *kept =
        text->exhausted ? NULL : lnr_arena_string(&graph->arena, text->characters, text->length);
    lnr_text_release(text);
    return kept ? kept : "";
}

static lnr_status *fix_axis(fixer *fix, lnr_port *port, int axis) {
    const char *name = port->size_names[axis];
    lnr_dim declared = name ? lnr_dim_named(fix->pool, name) : lnr_dim_unknown(fix->pool);
    lnr_dim size = substitute(fix, declared);

    lnr_text text = {0};
    lnr_text_append(&text, "%s:%d", port->name, axis);
    const int64_t *by_place = look_up(fix, keep_text(fix->graph, &text), !name);
    const int64_t *by_text = name ? look_up(fix, name, false) : NULL;
    if (!by_text && port->denotations[axis]) {
        by_text = look_up(fix, port->denotations[axis], false);
    }
    if (by_place || by_text) {
        size = lnr_dim_of(by_place ? *by_place : *by_text);
    }

    if (!lnr_dim_is_int(size)) {
        if (!lnr_dim_equal(size, declared)) {
            lnr_dim_append(&text, size);
            port->size_names[axis] = keep_text(fix->graph, &text);
        }
    } else if (size.value >= 0 && size.value <= LNR_MAX_TENSOR_BYTES) {
        port->sizes[axis] = size.value;
        port->size_names[axis] = NULL;
    } else if (port->input) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "axis %d of input \"%s\" would have the size %" PRId64, axis, port->name,
                        size.value);
    }
    return NULL;
}

static lnr_status *fix_ports(fixer *fix, lnr_port *ports, int count) {
    for (lnr_port *port = ports; count-- > 0; port++) {
        for (int axis = 0; axis < port->rank; axis++) {
            LNR_TRY(port->sizes[axis] < 0 ? fix_axis(fix, port, axis) : NULL);
        }
    }
    bool exhausted = fix->list.exhausted || lnr_dim_pool_exhausted(fix->pool);
    return exhausted ? lnr_out_of_memory() : lnr_graph_status(fix->graph);
}

static lnr_status *check_request(const fixer *fix, size_t index) {
    const char *name = fix->names[index];
    for (size_t i = 0; i < index; i++) {
        if (strcmp(fix->names[i], name) == 0) {
            return lnr_fail(LNR_INVALID_ARGUMENT, "the size \"%s\" is given twice", name);
        }
    }
    if (fix->sizes[index] < 0) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the size \"%s\" cannot be %" PRId64, name,
                        fix->sizes[index]);
    }
    if (lnr_map_get(&fix->met, name, strlen(name))) {
        return NULL;
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "the inputs have no free size \"%s\": they have %s", name,
                    fix->list.length ? fix->list.characters : "none");
}

static lnr_status *fix_graph(fixer *fix) {
    LNR_TRY(fix_ports(fix, fix->graph->inputs, fix->graph->input_count));
    for (size_t i = 0; fix->strictness == LNR_STRICT && i < fix->count; i++) {
        LNR_TRY(check_request(fix, i));
    }
    return fix_ports(fix, fix->graph->outputs, fix->graph->output_count);
}

lnr_status *lnr_graph_fix_sizes(lnr_graph *graph, const char *const *names, const int64_t *sizes,
                                size_t count, lnr_strictness strictness) {
    if (count == 0) {
        return NULL;
    }
    fixer fix = {graph, names, sizes, count, strictness, lnr_dim_pool_create()};
    lnr_status *status = fix.pool ? fix_graph(&fix) : lnr_out_of_memory();
    lnr_dim_pool_free(fix.pool);
    lnr_map_release(&fix.met);
    lnr_text_release(&fix.list);
    return status;
}
