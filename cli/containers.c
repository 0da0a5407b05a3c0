// Puts inputs that are sequences, maps or optionals together from their items.

#include "containers.h"

#include "describe.h"
#include "fail.h"

// Makes a container of the items of `source`, which it frees, and then `last`. Either may be NULL.
static lnr_tensor *repack(lnr_dtype dtype, lnr_tensor *source, lnr_tensor *last) {
    size_t kept = source ? lnr_tensor_count(source) : 0;
    int64_t count = (int64_t)kept + (last != NULL);
    lnr_tensor *container;
    check(lnr_tensor_create(dtype, 1, &count, &container));
    lnr_tensor **items = lnr_tensor_data(container);
    for (size_t i = 0; i < (size_t)count; i++) {
        items[i] = i < kept ? item_at(source, i) : last;
    }
    lnr_tensor_free(source);
    return container;
}

static lnr_tensor *empty_vector(lnr_dtype dtype) {
    lnr_tensor *vector;
    check(lnr_tensor_create(dtype, 1, (const int64_t[]){0}, &vector));
    return vector;
}

void container_add(lnr_tensor **items, lnr_tensor *item) {
    *items = repack(LNR_SEQUENCE, *items, item);
}

// The run checks the number of items, and their types.
lnr_tensor *container_finish(lnr_tensor *items, const lnr_port *input) {
    lnr_dtype outer = lnr_port_dtype(input), inner = lnr_port_item_dtype(input, 0);
    if (outer == LNR_MAP && !items) {
        lnr_tensor *keys = repack(outer, NULL, empty_vector(inner));
        return repack(outer, keys, empty_vector(lnr_port_item_dtype(input, 1)));
    }
    if (is_container(inner) && items) {
        return repack(outer, NULL, repack(inner, items, NULL));
    }
    return repack(outer, items, NULL);
}

void container_free(lnr_tensor *tensor) {
    for (size_t i = 0; is_container(lnr_tensor_dtype(tensor)) && i < lnr_tensor_count(tensor);
         i++) {
        container_free(item_at(tensor, i));
    }
    lnr_tensor_free(tensor);
}
