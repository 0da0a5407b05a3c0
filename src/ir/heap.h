// The heap of one run: the characters and items that its strings and containers point at.
//
// Nothing in it changes once its kernel has returned, so any number of elements may point at one
// thing, or at what a constant or an input points at. One thread uses it at a time.

#ifndef LNR_IR_HEAP_H
#define LNR_IR_HEAP_H

#include "ir/tensor.h"

// All zeros is an empty heap.
typedef struct lnr_heap {
    lnr_arena characters;
    struct lnr_heap_item *newest, *blocks;
    int64_t bytes; // In the items.
} lnr_heap;

// Makes a string of `size` characters. They are copied from `text`, or if that is NULL are for the
// caller to write.
LNR_MUST_USE lnr_status *lnr_heap_string(lnr_heap *heap, const char *text, size_t size,
                                         lnr_string *string);

// Makes an item with unspecified values.
LNR_MUST_USE lnr_status *lnr_heap_tensor(lnr_heap *heap, lnr_dtype dtype, int rank,
                                         const int64_t *shape, lnr_tensor **item);

// Makes an item from a copy of a view's elements.
LNR_MUST_USE lnr_status *lnr_heap_copy(lnr_heap *heap, const lnr_view *view, lnr_tensor **item);

// Gives memory with unspecified content, for items that are made in bulk. It is never swept.
LNR_MUST_USE lnr_status *lnr_heap_block(lnr_heap *heap, int64_t size, void **block);

// Frees the items that were made after `boundary` was the newest, and that no root leads to.
void lnr_heap_collect(lnr_heap *heap, const struct lnr_heap_item *boundary, const lnr_view *roots,
                      int root_count);

// Frees everything, and leaves the heap empty.
void lnr_heap_release(lnr_heap *heap);

// The items of a sequence, a map or an optional.
static inline lnr_tensor **lnr_view_items(const lnr_view *container) {
    return container->data;
}

#endif
