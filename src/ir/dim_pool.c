// Interns atoms and expressions, so that equal ones are the same pointer.

#include <string.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/memory.h"
#include "ir/dim_expr.h"
#include "ir/view.h"

// Expressions share their parts, so one that is small in memory could still take exponential time
// to evaluate. This caps that time, and with it the depth of every recursion.
enum { MAX_COST = 200 };

static const lnr_bounds any_size = {0, LNR_MAX_TENSOR_BYTES};

struct lnr_dim_pool {
    lnr_arena arena;
    lnr_map expressions;                        // By their terms.
    lnr_map operations[LNR_ATOM_BROADCAST + 1]; // For each kind, by their operands.
    lnr_map symbols;                            // By their names, for those that are shared.
    int64_t next_id, symbol_count;
    lnr_dim spare; // What is given once memory has run out.
    bool exhausted;
};

static lnr_dim give_up(lnr_dim_pool *pool) {
    pool->exhausted = true;
    return pool->spare;
}

// Whether the polynomial is evaluable, and at what cost.
static lnr_expr measure(const lnr_polynomial *polynomial) {
    lnr_expr expr = {.count = polynomial->count, .cost = polynomial->count, .evaluable = true};
    for (int i = 0; i < polynomial->count; i++) {
        const lnr_term *term = &polynomial->terms[i];
        for (int j = lnr_term_degree(term); j--;) {
            expr.cost += term->factors[j]->cost;
            expr.evaluable &= term->factors[j]->evaluable;
        }
    }
    return expr;
}

static lnr_dim find_or_add(lnr_dim_pool *pool, const lnr_polynomial *polynomial) {
    size_t size = (size_t)polynomial->count * sizeof(lnr_term);
    lnr_expr *expr = lnr_map_get(&pool->expressions, polynomial->terms, size);
    if (!expr) {
        expr = LNR_ARENA_NEW(&pool->arena, lnr_expr, 1);
        lnr_term *terms = lnr_arena_copy(&pool->arena, polynomial->terms, 1, size);
        if (!expr || !terms || !lnr_map_put(&pool->expressions, terms, size, expr)) {
            return give_up(pool);
        }
        *expr = measure(polynomial);
        expr->pool = pool;
        expr->terms = terms;
        expr->bounds = lnr_polynomial_bounds(polynomial);
    }
    return (lnr_dim){0, expr};
}

static lnr_atom *add_atom(lnr_dim_pool *pool, lnr_atom atom) {
    atom.id = pool->next_id++;
    return lnr_arena_copy(&pool->arena, &atom, 1, sizeof atom);
}

static lnr_dim dim_of_atom(lnr_dim_pool *pool, const lnr_atom *atom) {
    return atom ? find_or_add(pool, &(lnr_polynomial){.count = 1, .terms = {{1, {atom}}}})
                : give_up(pool);
}

static lnr_dim unknown_within(lnr_dim_pool *pool, lnr_bounds bounds) {
    lnr_atom atom = {.kind = LNR_ATOM_UNKNOWN, .name = "?", .bounds = bounds, .cost = 1};
    return dim_of_atom(pool, add_atom(pool, atom));
}

lnr_dim_pool *lnr_dim_pool_create(void) {
    lnr_dim_pool *pool = lnr_allocate_zeroed(1, sizeof *pool);
    if (!pool) {
        return NULL;
    }
    pool->spare = unknown_within(pool, (lnr_bounds){-LNR_UNBOUNDED, LNR_UNBOUNDED});
    if (pool->exhausted) {
        lnr_dim_pool_free(pool);
        return NULL;
    }
    return pool;
}

void lnr_dim_pool_free(lnr_dim_pool *pool) {
    if (!pool) {
        return;
    }
    for (size_t kind = 0; kind < LNR_COUNT(pool->operations); kind++) {
        lnr_map_release(&pool->operations[kind]);
    }
    lnr_map_release(&pool->expressions);
    lnr_map_release(&pool->symbols);
    lnr_arena_release(&pool->arena);
    lnr_free(pool);
}

bool lnr_dim_pool_exhausted(const lnr_dim_pool *pool) {
    return pool->exhausted;
}

bool lnr_dim_belongs_to(lnr_dim dim, const lnr_dim_pool *pool) {
    return !dim.expr || dim.expr->pool == pool;
}

static lnr_atom *add_symbol(lnr_dim_pool *pool, const char *name, size_t length) {
    lnr_atom atom = {.kind = LNR_ATOM_SYMBOL,
                     .symbol = pool->symbol_count++,
                     .name = lnr_arena_string(&pool->arena, name, length),
                     .bounds = any_size,
                     .cost = 1,
                     .evaluable = true};
    return atom.name ? add_atom(pool, atom) : NULL;
}

lnr_dim lnr_dim_symbol(lnr_dim_pool *pool, const char *name) {
    name = name ? name : "?";
    return dim_of_atom(pool, add_symbol(pool, name, strlen(name)));
}

lnr_dim lnr_dim_find_symbol(lnr_dim_pool *pool, const char *name, size_t length) {
    lnr_atom *atom = lnr_map_get(&pool->symbols, name, length);
    if (!atom) {
        atom = add_symbol(pool, name, length);
        if (atom && !lnr_map_put(&pool->symbols, atom->name, length, atom)) {
            return give_up(pool);
        }
    }
    return dim_of_atom(pool, atom);
}

lnr_dim lnr_dim_unknown(lnr_dim_pool *pool) {
    return pool ? unknown_within(pool, any_size) : lnr_dim_of(0);
}

lnr_dim lnr_dim_intern(lnr_dim_pool *pool, const lnr_polynomial *polynomial, lnr_bounds bounds) {
    if (polynomial->overflowed || measure(polynomial).cost > MAX_COST) {
        return unknown_within(pool, bounds);
    }
    if (polynomial->count == 0 || !polynomial->terms[0].factors[0]) {
        return lnr_dim_of(lnr_polynomial_constant(polynomial));
    }
    return find_or_add(pool, polynomial);
}

lnr_dim lnr_dim_operation(lnr_dim_pool *pool, lnr_atom_kind kind, const lnr_dim *operands,
                          int count) {
    lnr_atom atom = {.kind = kind, .count = count, .cost = 1, .evaluable = true};
    atom.bounds = lnr_bounds_apply(kind, operands, count);
    if (atom.bounds.low == atom.bounds.high && lnr_magnitude(atom.bounds.low) != LNR_UNBOUNDED) {
        return lnr_dim_of(atom.bounds.low);
    }
    for (int i = 0; i < count; i++) {
        atom.cost += operands[i].expr ? operands[i].expr->cost : 1;
        atom.evaluable &= lnr_dim_is_evaluable(operands[i]);
    }
    if (atom.cost >= MAX_COST || count > LNR_MAX_OPERANDS) {
        return unknown_within(pool, atom.bounds);
    }

    size_t size = (size_t)count * sizeof *operands;
    lnr_atom *interned = lnr_map_get(&pool->operations[kind], operands, size);
    if (!interned) {
        atom.operands = lnr_arena_copy(&pool->arena, operands, 1, size);
        interned = atom.operands ? add_atom(pool, atom) : NULL;
        if (!interned || !lnr_map_put(&pool->operations[kind], atom.operands, size, interned)) {
            return give_up(pool);
        }
    }
    return dim_of_atom(pool, interned);
}

const lnr_atom *lnr_dim_atom(lnr_dim dim) {
    bool alone = dim.expr && dim.expr->count == 1 && dim.expr->terms[0].coefficient == 1;
    return alone ? lnr_term_atom(&dim.expr->terms[0]) : NULL;
}
