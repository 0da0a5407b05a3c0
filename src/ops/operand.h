// Checks on the lesser operands of a layer, such as its bias. Each accepts one that is absent, or
// whose rank is unknown.

#ifndef LNR_OPS_OPERAND_H
#define LNR_OPS_OPERAND_H

#include "ops/infer.h"

// The types of a product of integers' two factors, and the inputs that are subtracted from them.
#define LNR_QUANTIZED (LNR_ONLY(LNR_INT8) | LNR_ONLY(LNR_UINT8))
enum { LNR_FIRST_ZERO_POINT = 2, LNR_SECOND_ZERO_POINT = 3 };

// Refuses an input that is provably not a vector of `length` elements, one for each `item`.
LNR_MUST_USE lnr_status *lnr_infer_vector(const lnr_infer *infer, int index, lnr_dim length,
                                          const char *item);

// The same, but one element may serve for all.
LNR_MUST_USE lnr_status *lnr_infer_scalar_or_vector(const lnr_infer *infer, int index,
                                                    lnr_dim length, const char *item);

// The same for an element for each row, or else each column, of a matrix product's factor. An input
// with more axes than a vector has to stretch to the factor.
LNR_MUST_USE lnr_status *lnr_infer_per_line(const lnr_infer *infer, int index,
                                            const lnr_type *factor, bool of_rows);

// Refuses an input that provably has another shape than `target`.
LNR_MUST_USE lnr_status *lnr_infer_matches(const lnr_infer *infer, int index,
                                           const lnr_type *target);

#endif
