// Types: all that is known about a value before it is computed.

#ifndef LNR_IR_TYPE_H
#define LNR_IR_TYPE_H

#include "ir/dim.h"
#include "ir/view.h"

#define LNR_UNKNOWN_RANK (-1)

// The most elements in an integer tensor whose values shape inference carries.
#define LNR_MAX_CARRIED 32

typedef struct lnr_type {
    lnr_dtype dtype;
    int rank;
    const void *data;       // The elements, dense and aligned, if they are known.
    const lnr_dim *carried; // Or, for a small integer or bool tensor, expressions for them.
    lnr_dim shape[LNR_MAX_RANK];
    lnr_contents contents; // Of a container, whose own rank is 1. Rules on integers do not see it.
} lnr_type;

// The type of a view. It says nothing of the elements.
void lnr_type_of_view(lnr_type *type, const lnr_view *view);

// Describes a dense view without data. Returns false unless the rank and every size are integers.
bool lnr_type_to_view(const lnr_type *type, lnr_view *view);

// The product of the sizes from axis `begin` up to, but not including, `end`.
lnr_dim lnr_type_span(const lnr_type *type, int begin, int end);

// The number of elements, or -1 if it is not a known integer.
int64_t lnr_type_count(const lnr_type *type);

// Whether the two provably have one shape.
bool lnr_type_same_shape(const lnr_type *a, const lnr_type *b);

// Whether the two provably have other element types, or as containers hold other things.
bool lnr_type_kinds_differ(const lnr_type *a, const lnr_type *b);

// The type of any item of a sequence or an optional. `dims` is for `lnr_dim_unknown`.
lnr_type lnr_type_of_item(const lnr_type *container, lnr_dim_pool *dims);

// Whether `lnr_type_element` can be called: the elements are known, as numbers or as expressions.
static inline bool lnr_type_has_elements(const lnr_type *type) {
    return type->data || type->carried || lnr_type_count(type) == 0;
}

// An element of an integer or bool tensor.
static inline lnr_dim lnr_type_element(const lnr_type *type, int64_t index) {
    return type->data ? lnr_dim_of(lnr_load_int(type->dtype, type->data, index))
                      : type->carried[index];
}

// The shape, as in "[batch, 3, 224, 224]".
lnr_phrase lnr_type_phrase(const lnr_type *type);

#endif
