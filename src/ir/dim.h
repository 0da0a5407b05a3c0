// Dimensions: integers, or expressions in sizes that are not known until a run.
//
// Expressions are polynomials over symbols, floor divisions, minima, maxima and broadcasts. They
// are interned in canonical form, so equal ones are the same pointer. One that grows past a cap, or
// whose coefficients overflow, becomes an unknown that keeps only its bounds, and so its sign.
// Arithmetic on plain integers saturates, and touches no pool, so any thread may do it.

#ifndef LNR_IR_DIM_H
#define LNR_IR_DIM_H

#include "base/checked.h"
#include "base/text.h"
#include "lanner/graph.h"

typedef struct lnr_expr lnr_expr;

// Owns expressions. Each expression knows its pool.
typedef struct lnr_dim_pool lnr_dim_pool;

lnr_dim_pool *lnr_dim_pool_create(void);
void lnr_dim_pool_free(lnr_dim_pool *pool);

// Whether memory has run out, after which the pool's expressions cannot be trusted.
bool lnr_dim_pool_exhausted(const lnr_dim_pool *pool);

// Makes a new symbol for a size, from 0 to LNR_MAX_TENSOR_BYTES. `name` is only for messages.
// Symbols are numbered from 0 as they are made, and `lnr_dim_evaluate` takes their values so.
lnr_dim lnr_dim_symbol(lnr_dim_pool *pool, const char *name);

// Gives the pool's one symbol with this name, or, if `text` is an expression in names as
// `lnr_dim_append` writes them, that expression. The text is copied. "batch-size" is one name.
lnr_dim lnr_dim_named(lnr_dim_pool *pool, const char *text);

// Whether the dimension is an integer or one of the pool's expressions.
bool lnr_dim_belongs_to(lnr_dim dim, const lnr_dim_pool *pool);

// Makes a size, never negative, that equals only itself and cannot be evaluated. Without a pool
// it gives 0, for a caller that will not look at it.
lnr_dim lnr_dim_unknown(lnr_dim_pool *pool);

static inline lnr_dim lnr_dim_of(int64_t value) {
    return (lnr_dim){value, NULL};
}

static inline bool lnr_dim_is_int(lnr_dim dim) {
    return !dim.expr;
}

// Whether the two are provably equal.
static inline bool lnr_dim_equal(lnr_dim a, lnr_dim b) {
    return a.value == b.value && a.expr == b.expr;
}

static inline bool lnr_dim_is(lnr_dim dim, int64_t value) {
    return !dim.expr && dim.value == value;
}

// lanner/graph.h has the rest of the arithmetic. In either division a symbolic divisor is taken not
// to be zero, so that common factors cancel.
lnr_dim lnr_dim_ceil_div(lnr_dim a, lnr_dim b);

// The size to which NumPy would broadcast two sizes, given that it can.
lnr_dim lnr_dim_broadcast(lnr_dim a, lnr_dim b);

// These hold for every value of the symbols. False means only that there is no proof.
bool lnr_dim_provably_differs(lnr_dim a, lnr_dim b);
bool lnr_dim_provably_less(lnr_dim a, lnr_dim b);
bool lnr_dim_provably_at_most(lnr_dim a, lnr_dim b);
bool lnr_dim_provably_indivisible(lnr_dim a, int64_t divisor);

// Whether `b` is provably zero whenever `a` is.
bool lnr_dim_zero_implies_zero(lnr_dim a, lnr_dim b);

// Whether the dimension is an integer or depends on symbols alone, and on no unknown size.
bool lnr_dim_is_evaluable(lnr_dim dim);

// The value of an evaluable dimension, which any thread may ask for. It saturates.
int64_t lnr_dim_evaluate(lnr_dim dim, const int64_t *symbols);

// "2*batch + 1": for messages, and then in full, as `lnr_dim_format` writes it. That is Python, in
// which a name that is no identifier is spelt dim('batch size'), unless it is the whole text.
lnr_phrase lnr_dim_phrase(lnr_dim dim);
void lnr_dim_append(lnr_text *text, lnr_dim dim);

#endif
