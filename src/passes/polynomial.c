// Expands a tree of arithmetic nodes into the coefficients of a polynomial.

#include "passes/polynomial.h"

#include <math.h>

#include "passes/match.h"

enum { TERMS = LNR_MAX_DEGREE + 1, MAX_DEPTH = 5 };

static void add(lnr_coefficients *sum, const lnr_coefficients *other) {
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            sum->of[i][j] += other->of[i][j];
        }
    }
}

// Adds `factor` * x^i * y^j * `other`. Returns false if a degree would be too high.
static bool add_multiple(lnr_coefficients *sum, double factor, int i, int j,
                         const lnr_coefficients *other) {
    for (int k = 0; k < TERMS; k++) {
        for (int l = 0; l < TERMS; l++) {
            if (other->of[k][l] == 0) {
                continue;
            }
            if (i + k >= TERMS || j + l >= TERMS) {
                return false;
            }
            sum->of[i + k][j + l] += factor * other->of[k][l];
        }
    }
    return true;
}

static bool multiply(lnr_coefficients *product, const lnr_coefficients *other) {
    lnr_coefficients sum = {0};
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (product->of[i][j] != 0 && !add_multiple(&sum, product->of[i][j], i, j, other)) {
                return false;
            }
        }
    }
    *product = sum;
    return true;
}

static bool expand_variable(lnr_value *value, lnr_polynomial *variables, lnr_coefficients *result) {
    if (!variables->x || variables->x == value) {
        variables->x = value;
        result->of[1][0] = 1;
        return true;
    }
    if (!variables->y || variables->y == value) {
        variables->y = value;
        result->of[0][1] = 1;
        return true;
    }
    return false;
}

static bool is_arithmetic(const lnr_node *node) {
    return lnr_node_is(node, "Mul") || lnr_node_is(node, "Add") || lnr_node_is(node, "Div") ||
           lnr_node_is(node, "Pow");
}

// NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it.

static bool expand_node(const lnr_node *node, int depth, lnr_polynomial *variables,
                        lnr_coefficients *result);

static bool expand(lnr_value *value, int depth, lnr_polynomial *variables,
                   lnr_coefficients *result) {
    *result = (lnr_coefficients){0};
    if (lnr_match_scalar(value, &result->of[0][0])) {
        // A factor of zero would hide a variable, and with it its shape and its NaNs.
        return lnr_is_normal_float(result->of[0][0]);
    }
    if (value->use_count == 1 && is_arithmetic(value->producer)) {
        return depth < MAX_DEPTH && expand_node(value->producer, depth + 1, variables, result);
    }
    return expand_variable(value, variables, result);
}

static bool expand_node(const lnr_node *node, int depth, lnr_polynomial *variables,
                        lnr_coefficients *result) {
    lnr_coefficients other;
    lnr_value *second = lnr_node_input(node, 1);
    if (!expand(lnr_node_input(node, 0), depth, variables, result) ||
        !expand(second, depth, variables, &other)) {
        return false;
    }
    if (lnr_node_is(node, "Add")) {
        add(result, &other);
        return true;
    }
    if (lnr_node_is(node, "Mul")) {
        return multiply(result, &other);
    }
    double scalar;
    if (!lnr_match_scalar(second, &scalar)) {
        return false;
    }
    if (lnr_node_is(node, "Div")) {
        other.of[0][0] = 1 / scalar;
        return multiply(result, &other);
    }
    lnr_coefficients base = *result;
    return (scalar == 2 || scalar == 3) && multiply(result, &base) &&
           (scalar == 2 || multiply(result, &base));
}

// NOLINTEND(misc-no-recursion)

bool lnr_match_polynomial(lnr_value *value, lnr_polynomial *polynomial) {
    return expand(value, 0, polynomial, &polynomial->coefficients);
}

bool lnr_match_polynomial_node(const lnr_node *node, lnr_polynomial *polynomial) {
    return is_arithmetic(node) && expand_node(node, 0, polynomial, &polynomial->coefficients);
}

bool lnr_coefficients_match(const lnr_coefficients *found, const lnr_coefficients *expected,
                            bool were_halves) {
    const double precision = were_halves ? 0x1p-10 : 1e-5;
    for (int i = 0; i < TERMS; i++) {
        for (int j = 0; j < TERMS; j++) {
            if (!(fabs(found->of[i][j] - expected->of[i][j]) <=
                  precision * fabs(expected->of[i][j]))) {
                return false;
            }
        }
    }
    return true;
}
