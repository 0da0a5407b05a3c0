// Proves relations between dimensions that hold for every value of their symbols.

#include "ir/dim_expr.h"

// The most atoms that one proof may take apart.
enum { MAX_CASES = 24 };

static bool is_never_negative(const lnr_polynomial *polynomial, int *cases_left);

// For p = c*(x // d) + rest: p >= 0 exactly when d*p + d - 1 >= 0, and d*(x // d) lies between
// x - d + 1 and x.
static bool holds_without_division(const lnr_polynomial *rest, int64_t coefficient,
                                   const lnr_atom *atom, int *cases_left) {
    int64_t divisor = lnr_atom_divisor(atom);
    lnr_polynomial multiple = lnr_polynomial_of(atom->operands[0]);
    lnr_polynomial_add_term(&multiple, (lnr_term){coefficient > 0 ? 1 - divisor : 0});
    lnr_polynomial least = lnr_polynomial_of(lnr_dim_of(divisor - 1));
    lnr_polynomial_add_multiple(&least, (lnr_term){divisor}, rest);
    lnr_polynomial_add_multiple(&least, (lnr_term){coefficient}, &multiple);
    return is_never_negative(&least, cases_left);
}

// A minimum, a maximum or a broadcast equals one of its operands, so a proof for each will do.
// Where the term is at least what any operand would make it, a proof for one is enough.
static bool holds_for_operands(const lnr_polynomial *rest, int64_t coefficient,
                               const lnr_atom *atom, int *cases_left) {
    bool one_is_enough = atom->kind == (coefficient > 0 ? LNR_ATOM_MAX : LNR_ATOM_MIN);
    for (int i = 0; i < atom->count; i++) {
        lnr_polynomial instance = *rest, operand = lnr_polynomial_of(atom->operands[i]);
        lnr_polynomial_add_multiple(&instance, (lnr_term){coefficient}, &operand);
        if (is_never_negative(&instance, cases_left) == one_is_enough) {
            return one_is_enough;
        }
    }
    return !one_is_enough;
}

// Intervals forget that s and min(s, 5) move together. Where they fail, this replaces an operation
// by its operands, the largest first, since it may contain the others.
static bool is_never_negative(const lnr_polynomial *polynomial, int *cases_left) {
    lnr_bounds bounds = lnr_polynomial_bounds(polynomial);
    if (bounds.low >= 0 || bounds.high < 0 || polynomial->overflowed) {
        return bounds.low >= 0;
    }
    for (int i = polynomial->count; i--;) {
        lnr_term term = polynomial->terms[i];
        const lnr_atom *atom = lnr_term_atom(&term);
        if (!atom || (atom->kind < LNR_ATOM_MIN && !lnr_atom_divisor(atom)) ||
            term.coefficient == INT64_MIN) {
            continue;
        }
        if (--*cases_left < 0) {
            return false;
        }
        lnr_polynomial rest = *polynomial;
        lnr_polynomial_add_term(&rest, (lnr_term){-term.coefficient, {atom}});
        if (lnr_atom_divisor(atom)
                ? holds_without_division(&rest, term.coefficient, atom, cases_left)
                : holds_for_operands(&rest, term.coefficient, atom, cases_left)) {
            return true;
        }
    }
    return false;
}

// Whether b - a >= gap.
static bool exceeds_by(lnr_dim a, lnr_dim b, int64_t gap) {
    // The bounds also decide for ends such as INT64_MIN, with which the difference overflows.
    int64_t a_high = lnr_bounds_of(a).high, b_low = lnr_bounds_of(b).low;
    if (a_high != LNR_UNBOUNDED && b_low != -LNR_UNBOUNDED && a_high + gap <= b_low) {
        return true;
    }
    lnr_polynomial excess = lnr_polynomial_combine(b, -1, a);
    lnr_polynomial_add_term(&excess, (lnr_term){-gap});
    return is_never_negative(&excess, &(int){MAX_CASES});
}

bool lnr_dim_provably_less(lnr_dim a, lnr_dim b) {
    return a.expr || b.expr ? exceeds_by(a, b, 1) : a.value < b.value;
}

bool lnr_dim_provably_at_most(lnr_dim a, lnr_dim b) {
    if (!a.expr && !b.expr) {
        return a.value <= b.value;
    }
    return lnr_dim_is(a, INT64_MIN) || lnr_dim_is(b, INT64_MAX) || exceeds_by(a, b, 0);
}

// Whether a - b is never a multiple of the divisor. Only zero is a multiple of zero.
static bool never_congruent(lnr_dim a, lnr_dim b, int64_t divisor) {
    lnr_polynomial difference = lnr_polynomial_combine(a, -1, b);
    uint64_t stride = lnr_polynomial_stride(&difference, divisor);
    uint64_t offset = lnr_magnitude(lnr_polynomial_constant(&difference));
    return !difference.overflowed && (stride ? offset % stride : offset) != 0;
}

bool lnr_dim_provably_differs(lnr_dim a, lnr_dim b) {
    if (lnr_dim_equal(a, b)) {
        return false;
    }
    return (!a.expr && !b.expr) || never_congruent(a, b, 0) || exceeds_by(a, b, 1) ||
           exceeds_by(b, a, 1);
}

bool lnr_dim_provably_indivisible(lnr_dim a, int64_t divisor) {
    if (!a.expr) {
        return divisor ? lnr_magnitude(a.value) % lnr_magnitude(divisor) != 0 : a.value != 0;
    }
    return never_congruent(a, lnr_dim_of(0), divisor);
}

static bool has_every_operand_of(const lnr_atom *whole, const lnr_atom *part) {
    int shared = 0;
    for (int i = 0; i < part->count; i++) {
        for (int j = 0; j < whole->count; j++) {
            shared += lnr_dim_equal(part->operands[i], whole->operands[j]);
        }
    }
    return shared == part->count;
}

// Whether `factor` is zero whenever `atom` is. A broadcast is zero just when an operand is.
static bool vanishes_with(const lnr_atom *factor, const lnr_atom *atom) {
    if (factor == atom || factor->kind != LNR_ATOM_BROADCAST) {
        return factor == atom;
    }
    for (int i = 0; i < factor->count; i++) {
        if (lnr_dim_atom(factor->operands[i]) == atom) {
            return true;
        }
    }
    return atom->kind == LNR_ATOM_BROADCAST && has_every_operand_of(factor, atom);
}

static bool terms_vanish_with(const lnr_expr *expr, const lnr_atom *atom) {
    for (int i = 0; i < expr->count; i++) {
        bool vanishes = false;
        for (int j = lnr_term_degree(&expr->terms[i]); j--;) {
            vanishes |= vanishes_with(expr->terms[i].factors[j], atom);
        }
        if (!vanishes) {
            return false;
        }
    }
    return true;
}

// Writes `a` as a term times a sum. It is zero only if one of the term's factors is, or the sum.
static bool shares_every_root(lnr_dim a, lnr_dim b) {
    int64_t sign = a.expr->terms[0].coefficient < 0 ? -1 : 1;
    lnr_polynomial sum = lnr_polynomial_combine(lnr_dim_of(0), sign, a);
    if (sum.overflowed) {
        return false;
    }
    lnr_term content = lnr_term_common_factor(sum.terms[0], &sum);
    for (int i = lnr_term_degree(&content); i--;) {
        const lnr_atom *factor = content.factors[i];
        if (factor->bounds.low <= 0 && !terms_vanish_with(b.expr, factor)) {
            return false;
        }
    }
    lnr_polynomial other = lnr_polynomial_of(b);
    return lnr_polynomial_divide(&sum, &(lnr_polynomial){.count = 1, .terms = {content}}) &&
           (lnr_polynomial_bounds(&sum).low > 0 || lnr_polynomial_divide(&other, &sum));
}

bool lnr_dim_zero_implies_zero(lnr_dim a, lnr_dim b) {
    return lnr_dim_is(b, 0) || lnr_dim_equal(a, b) || lnr_dim_provably_differs(a, lnr_dim_of(0)) ||
           (a.expr && b.expr && shares_every_root(a, b));
}
