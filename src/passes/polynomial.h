// Reads element-wise arithmetic as a polynomial, so that a pattern need not list the ways in which
// its terms and factors can be ordered and grouped.

#ifndef LNR_PASSES_POLYNOMIAL_H
#define LNR_PASSES_POLYNOMIAL_H

#include "ops/op.h"

#define LNR_MAX_DEGREE 3

// `of[i][j]` is the coefficient of x^i * y^j.
typedef struct lnr_coefficients {
    double of[LNR_MAX_DEGREE + 1][LNR_MAX_DEGREE + 1];
} lnr_coefficients;

typedef struct lnr_polynomial {
    lnr_value *x, *y; // The variables, in the order in which they were met. NULL if none was.
    lnr_coefficients coefficients;
} lnr_polynomial;

// Matches a few Add, Mul, Div and Pow nodes on scalar constants and at most two other values. Of
// the values in between, none has another use. A variable that is set beforehand keeps its place.
bool lnr_match_polynomial(lnr_value *value, lnr_polynomial *polynomial);

// The same for the output of a node, however many uses that has.
bool lnr_match_polynomial_node(const lnr_node *node, lnr_polynomial *polynomial);

// Whether the two agree to the digits with which people write constants, or to those that float16
// keeps of them. Zeros must be exact.
bool lnr_coefficients_match(const lnr_coefficients *found, const lnr_coefficients *expected,
                            bool were_halves);

#endif
