// The storage of tensors, and the public functions on them.

#include "ir/tensor.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/recycle.h"

lnr_status *lnr_tensor_describe(lnr_tensor *tensor, lnr_dtype dtype, int rank,
                                const int64_t *shape) {
    if (!lnr_dtype_size(dtype)) {
        return lnr_fail(LNR_UNSUPPORTED, "tensors of type %s are not supported",
                        lnr_dtype_name(dtype));
    }
    if (rank < 0 || rank > LNR_MAX_RANK) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "a tensor has rank %d, but may have from 0 to %d",
                        rank, LNR_MAX_RANK);
    }
    if (rank > 0 && !shape) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "a tensor of rank %d has no shape", rank);
    }
    lnr_view view = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++) {
        view.shape[axis] = shape[axis];
    }
    if (!lnr_view_fits(&view)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "the shape %s is negative or too large",
                        lnr_view_phrase(&view).text);
    }
    lnr_view_make_dense(&view);
    *tensor = (lnr_tensor){view, LNR_BORROWED};
    return NULL;
}

static lnr_status *allocate(lnr_tensor *tensor, lnr_storage storage) {
    size_t bytes = (size_t)lnr_view_bytes(&tensor->view);
    void *data = storage == LNR_RECYCLED ? lnr_recycled_allocate(bytes) : lnr_block_allocate(bytes);
    if (!data) {
        return lnr_fail(LNR_OUT_OF_MEMORY, "out of memory for a tensor of shape %s",
                        lnr_view_phrase(&tensor->view).text);
    }
    tensor->view.data = data;
    tensor->storage = storage;
    return NULL;
}

lnr_status *lnr_tensor_allocate(lnr_tensor *tensor) {
    return allocate(tensor, LNR_OWNED);
}

static void copy_characters(lnr_arena *arena, lnr_string *strings, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        strings[i].data = lnr_arena_string(arena, strings[i].data, strings[i].size);
    }
}

lnr_string *lnr_strings_copy(lnr_arena *arena, const lnr_string *strings, int64_t count) {
    lnr_string *copies = lnr_arena_copy(arena, strings, (size_t)count, sizeof *copies);
    copy_characters(arena, copies, copies ? count : 0);
    return arena->exhausted ? NULL : copies;
}

// The keys of the last map that was copied. A classifier's maps all share theirs.
typedef struct shared_keys {
    const lnr_tensor *original;
    lnr_tensor *copy;
} shared_keys;

// NOLINTNEXTLINE(misc-no-recursion): items are nested no deeper than `lnr_contents` allows.
static void copy_pointees(lnr_arena *arena, const lnr_view *view, shared_keys *keys) {
    if (view->dtype == LNR_STRING) {
        copy_characters(arena, view->data, lnr_view_count(view));
    }
    lnr_tensor **items = view->data;
    for (int64_t i = lnr_dtype_in(view->dtype, LNR_CONTAINERS) ? lnr_view_count(view) : 0; i--;) {
        const lnr_tensor *original = items[i];
        bool holds_keys = view->dtype == LNR_MAP && i == 0;
        if (holds_keys && original == keys->original) {
            items[i] = keys->copy;
            continue;
        }
        lnr_view item = original->view;
        item.data = lnr_arena_copy(arena, item.data, (size_t)lnr_view_bytes(&item), 1);
        items[i] = lnr_arena_copy(arena, &(lnr_tensor){item}, 1, sizeof(lnr_tensor));
        if (holds_keys) {
            *keys = (shared_keys){original, items[i]};
        }
        if (!arena->exhausted) {
            copy_pointees(arena, &item, keys);
        }
    }
}

static void drop_pointees(lnr_tensor *tensor) {
    if (tensor->pointees) {
        lnr_arena_release(tensor->pointees);
        lnr_free(tensor->pointees);
        tensor->pointees = NULL;
    }
}

lnr_status *lnr_tensor_own_pointees(lnr_tensor *tensor) {
    if (!lnr_dtype_in(tensor->view.dtype, LNR_INDIRECT)) {
        return NULL;
    }
    lnr_arena *arena = lnr_allocate_zeroed(1, sizeof *arena);
    if (arena) {
        copy_pointees(arena, &tensor->view, &(shared_keys){0});
    }
    drop_pointees(tensor);
    tensor->pointees = arena;
    return arena && !arena->exhausted ? NULL : lnr_out_of_memory();
}

lnr_status *lnr_tensor_own(lnr_tensor *tensor) {
    if (tensor->storage == LNR_OWNED || !tensor->view.data) {
        return NULL;
    }
    const uint8_t *source = tensor->view.data;
    bool mapped = tensor->storage == LNR_MAPPED;
    LNR_TRY(lnr_tensor_allocate(tensor));
    // Piece by piece, so that the file's pages and their copy are never both in memory.
    enum { PIECE = 4 << 20 };
    int64_t bytes = lnr_view_bytes(&tensor->view);
    for (int64_t done = 0; done < bytes; done += PIECE) {
        lnr_bytes piece = {source + done, (size_t)lnr_min(PIECE, bytes - done)};
        memcpy((char *)tensor->view.data + done, piece.data, piece.size);
        if (mapped) {
            lnr_file_evict(piece);
        }
    }
    return lnr_tensor_own_pointees(tensor);
}

static size_t alignment_of(lnr_dtype dtype) {
    bool is_pair = dtype == LNR_STRING || lnr_dtype_in(dtype, LNR_COMPLEX);
    return (size_t)lnr_max((int64_t)lnr_dtype_size(dtype) / (1 + is_pair), 1);
}

static bool is_aligned(const void *data, lnr_dtype dtype) {
    return (uintptr_t)data % alignment_of(dtype) == 0;
}

lnr_status *lnr_tensor_align(lnr_tensor *tensor) {
    return is_aligned(tensor->view.data, tensor->view.dtype) ? NULL : lnr_tensor_own(tensor);
}

void lnr_tensor_drop(lnr_tensor *tensor) {
    if (tensor->view.data && tensor->storage != LNR_BORROWED) {
        size_t bytes = (size_t)lnr_view_bytes(&tensor->view);
        if (tensor->storage == LNR_MAPPED) {
            lnr_file_evict((lnr_bytes){tensor->view.data, bytes});
        } else if (tensor->storage == LNR_RECYCLED) {
            lnr_recycled_free(tensor->view.data, bytes);
        } else {
            lnr_block_free(tensor->view.data, bytes);
        }
    }
    if (tensor->release_buffer) {
        tensor->release_buffer(tensor);
    }
    drop_pointees(tensor);
    tensor->view.data = NULL;
    tensor->storage = LNR_BORROWED;
}

lnr_status *lnr_tensor_publish(lnr_tensor *local, lnr_tensor **tensor) {
    if (!tensor) {
        lnr_tensor_drop(local);
        return lnr_fail(LNR_INVALID_ARGUMENT, "the place for the new tensor is NULL");
    }
    lnr_tensor *handle = lnr_allocate(sizeof *handle);
    if (!handle) {
        lnr_tensor_drop(local);
        return lnr_out_of_memory();
    }
    *handle = *local;
    *tensor = handle;
    return NULL;
}

lnr_status *lnr_tensor_check_on_host(const lnr_tensor *tensor) {
    return tensor->device ? lnr_fail(LNR_INVALID_ARGUMENT,
                                     "the tensor is on a device: copy it to the host first")
                          : NULL;
}

lnr_status *lnr_tensor_create_like(const lnr_view *view, lnr_tensor **tensor) {
    lnr_tensor local;
    LNR_TRY(lnr_tensor_describe(&local, view->dtype, view->rank, view->shape));
    LNR_TRY(allocate(&local, LNR_RECYCLED));
    return lnr_tensor_publish(&local, tensor);
}

lnr_status *lnr_tensor_create_copy(const lnr_view *view, lnr_tensor **tensor) {
    LNR_TRY(lnr_tensor_create_like(view, tensor));
    lnr_view_copy(&(*tensor)->view, view);
    return NULL;
}

lnr_status *lnr_tensor_create(lnr_dtype dtype, int rank, const int64_t *shape,
                              lnr_tensor **tensor) {
    lnr_tensor local;
    LNR_TRY(lnr_tensor_describe(&local, dtype, rank, shape));
    LNR_TRY(lnr_tensor_allocate(&local));
    memset(local.view.data, 0, (size_t)lnr_view_bytes(&local.view));
    return lnr_tensor_publish(&local, tensor);
}

lnr_status *lnr_tensor_wrap(lnr_dtype dtype, int rank, const int64_t *shape, const void *data,
                            lnr_tensor **tensor) {
    static const int64_t nothing; // So that kernels need not test the pointer of an empty tensor.
    lnr_tensor local;
    LNR_TRY(lnr_tensor_describe(&local, dtype, rank, shape));
    if (lnr_view_count(&local.view) == 0) {
        data = &nothing;
    }
    if (!data || !is_aligned(data, dtype)) {
        return lnr_fail(LNR_INVALID_ARGUMENT,
                        "the data of a %s tensor is %s, but must be at a multiple of %zu bytes",
                        lnr_dtype_name(dtype), data ? "misaligned" : "NULL", alignment_of(dtype));
    }
    local.view.data = (void *)data;
    return lnr_tensor_publish(&local, tensor);
}

lnr_dtype lnr_tensor_dtype(const lnr_tensor *tensor) {
    return tensor->view.dtype;
}

int lnr_tensor_rank(const lnr_tensor *tensor) {
    return tensor->view.rank;
}

const int64_t *lnr_tensor_shape(const lnr_tensor *tensor) {
    return tensor->view.shape;
}

size_t lnr_tensor_count(const lnr_tensor *tensor) {
    return (size_t)lnr_view_count(&tensor->view);
}

void *lnr_tensor_data(const lnr_tensor *tensor) {
    return tensor->view.data;
}

double lnr_tensor_get(const lnr_tensor *tensor, size_t index) {
    if (tensor->device || !lnr_dtype_in(tensor->view.dtype, LNR_REALS)) {
        return NAN;
    }
    return lnr_load_float(tensor->view.dtype, tensor->view.data, (int64_t)index);
}

void lnr_tensor_set(lnr_tensor *tensor, size_t index, double value) {
    if (!tensor->device) {
        lnr_store_float(tensor->view.dtype, tensor->view.data, (int64_t)index, value);
    }
}

void lnr_tensor_free(lnr_tensor *tensor) {
    if (tensor) {
        lnr_tensor_drop(tensor);
        lnr_free(tensor);
    }
}
