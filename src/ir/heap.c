// Keeps a run's characters in an arena, and its items in a list that a long loop can sweep.

#include "ir/heap.h"

#include <string.h>

#include "base/map.h"
#include "base/memory.h"

typedef struct lnr_heap_item {
    struct lnr_heap_item *older;
    lnr_tensor tensor;
    max_align_t elements[];
} heap_item;

static int64_t size_of(const lnr_view *view) {
    return (int64_t)sizeof(heap_item) + lnr_view_bytes(view);
}

lnr_status *lnr_heap_string(lnr_heap *heap, const char *text, size_t size, lnr_string *string) {
    char *characters = lnr_arena_allocate(&heap->characters, size, 1);
    if (!characters) {
        return lnr_out_of_memory();
    }
    *string = (lnr_string){text ? memcpy(characters, text, size) : characters, size};
    return NULL;
}

lnr_status *lnr_heap_tensor(lnr_heap *heap, lnr_dtype dtype, int rank, const int64_t *shape,
                            lnr_tensor **item) {
    lnr_tensor described;
    LNR_TRY(lnr_tensor_describe(&described, dtype, rank, shape));
    heap_item *made = lnr_allocate((size_t)size_of(&described.view));
    if (!made) {
        return lnr_out_of_memory();
    }
    made->older = heap->newest;
    made->tensor = described;
    made->tensor.view.data = made->elements;
    heap->newest = made;
    heap->bytes += size_of(&described.view);
    *item = &made->tensor;
    return NULL;
}

lnr_status *lnr_heap_copy(lnr_heap *heap, const lnr_view *view, lnr_tensor **item) {
    LNR_TRY(lnr_heap_tensor(heap, view->dtype, view->rank, view->shape, item));
    lnr_view_copy(&(*item)->view, view);
    return NULL;
}

lnr_status *lnr_heap_block(lnr_heap *heap, int64_t size, void **block) {
    heap_item *made = lnr_allocate(sizeof *made + (size_t)size);
    if (!made) {
        return lnr_out_of_memory();
    }
    made->older = heap->blocks;
    heap->blocks = made;
    *block = made->elements;
    return NULL;
}

// Returns false when memory runs out.
// NOLINTNEXTLINE(misc-no-recursion): items are nested no deeper than `lnr_contents` allows.
static bool mark(lnr_map *reached, const lnr_view *view) {
    lnr_tensor **items = lnr_view_items(view);
    for (int64_t i = lnr_dtype_in(view->dtype, LNR_CONTAINERS) ? lnr_view_count(view) : 0; i--;) {
        if (!lnr_map_put(reached, &items[i], sizeof(lnr_tensor *), items[i]) ||
            !mark(reached, &items[i]->view)) {
            return false;
        }
    }
    return true;
}

static void sweep(lnr_heap *heap, const heap_item *boundary, const lnr_map *reached) {
    for (heap_item **link = &heap->newest; *link != boundary;) {
        heap_item *item = *link;
        if (lnr_map_get(reached, &(lnr_tensor *){&item->tensor}, sizeof(lnr_tensor *))) {
            link = &item->older;
        } else {
            *link = item->older;
            heap->bytes -= size_of(&item->tensor.view);
            lnr_free(item);
        }
    }
}

void lnr_heap_collect(lnr_heap *heap, const heap_item *boundary, const lnr_view *roots,
                      int root_count) {
    lnr_map reached = {0};
    bool complete = true;
    for (int i = 0; complete && i < root_count; i++) {
        complete = mark(&reached, &roots[i]);
    }
    if (complete) {
        sweep(heap, boundary, &reached);
    }
    lnr_map_release(&reached);
}

void lnr_heap_release(lnr_heap *heap) {
    sweep(heap, NULL, &(lnr_map){0});
    for (heap_item *block = heap->blocks, *older; block; block = older) {
        older = block->older;
        lnr_free(block);
    }
    lnr_arena_release(&heap->characters);
    *heap = (lnr_heap){0};
}
