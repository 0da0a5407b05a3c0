// Allocation from the C library's heap and from the system's pages, and the cap on both.

#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __APPLE__
#include <malloc/malloc.h>
#define malloc_usable_size malloc_size
#else
#include <malloc.h>
#endif

#include "base/compiler.h"
#include "base/recycle.h"
#include "lanner/lanner.h"

enum { HUGE_PAGE = 2 << 20 };

// No machine has more, and sizes below it can be rounded up without overflow.
static const size_t largest_block = SIZE_MAX / 4;

// The cap -----------------------------------------------------------------------------------------

static atomic_size_t held, limit;

void lnr_set_memory_limit(size_t bytes) {
    limit = bytes;
}

size_t lnr_memory_held(void) {
    return held;
}

void lnr_memory_refund(size_t size) {
    atomic_fetch_sub_explicit(&held, size, memory_order_relaxed);
}

static size_t count_in(size_t size) {
    return atomic_fetch_add_explicit(&held, size, memory_order_relaxed) + size;
}

static bool has_room_for(size_t size) {
    size_t most = atomic_load_explicit(&limit, memory_order_relaxed);
    if (size > (most ? most : largest_block)) {
        return false;
    }
    if (most && held + size > most) {
        lnr_recycled_flush();
    }
    return !most || held + size <= most;
}

bool lnr_memory_charge(size_t size) {
    return has_room_for(size) && (count_in(size), true);
}

// The heap ----------------------------------------------------------------------------------------

static void *counted(void *memory) {
    count_in(memory ? malloc_usable_size(memory) : 0);
    return memory;
}

void *lnr_allocate(size_t size) {
    return has_room_for(size) ? counted(malloc(size ? size : 1)) : NULL;
}

void *lnr_allocate_zeroed(size_t count, size_t size) {
    size_t bytes;
    return !__builtin_mul_overflow(count, size, &bytes) && has_room_for(bytes)
               ? counted(calloc(bytes ? bytes : 1, 1))
               : NULL;
}

void *lnr_reallocate(void *memory, size_t size) {
    size_t before = memory ? malloc_usable_size(memory) : 0;
    void *moved =
        size <= before || has_room_for(size - before) ? realloc(memory, size ? size : 1) : NULL;
    lnr_memory_refund(moved ? before : 0);
    return counted(moved);
}

void lnr_free(void *memory) {
    if (memory) {
        lnr_memory_refund(malloc_usable_size(memory));
        free(memory);
    }
}

// Pages -------------------------------------------------------------------------------------------

static size_t whole_pages(size_t size) {
    return (size_t)lnr_round_up(lnr_max((int64_t)size, 1), sysconf(_SC_PAGESIZE));
}

void *lnr_pages_allocate(size_t size) {
    if (size > largest_block || !lnr_memory_charge(whole_pages(size))) {
        return NULL;
    }
    size = whole_pages(size);
    // A huge page must start at a multiple of its size, so map more and trim both ends.
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        lnr_memory_refund(size);
        return NULL;
    }
    if (!slack) {
        return mapped;
    }
    size_t head = -(uintptr_t)mapped % HUGE_PAGE;
    if (head) {
        munmap(mapped, head);
    }
    munmap(mapped + head + size, slack - head);
#ifdef MADV_HUGEPAGE
    madvise(mapped + head, size, MADV_HUGEPAGE);
#endif
    return mapped + head;
}

void *lnr_pages_reserve(size_t size) {
    void *mapped = size > largest_block ? MAP_FAILED
                                        : mmap(NULL, whole_pages(size), PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
        return NULL;
    }
#ifdef MADV_NOHUGEPAGE
    madvise(mapped, whole_pages(size), MADV_NOHUGEPAGE);
#endif
    return mapped;
}

void lnr_pages_unreserve(void *pages, size_t size) {
    if (pages) {
        munmap(pages, whole_pages(size));
    }
}

void lnr_pages_free(void *pages, size_t size) {
    lnr_memory_refund(pages ? whole_pages(size) : 0);
    lnr_pages_unreserve(pages, size);
}

// Blocks ------------------------------------------------------------------------------------------

static bool is_paged(size_t size) {
    return !LNR_SANITIZING && size >= HUGE_PAGE / 2;
}

void *lnr_block_allocate(size_t size) {
    if (is_paged(size)) {
        return lnr_pages_allocate(size);
    }
    void *block = NULL;
    return has_room_for(size) && posix_memalign(&block, LNR_ALIGNMENT, size ? size : 1) == 0
               ? counted(block)
               : NULL;
}

void lnr_block_free(void *block, size_t size) {
    if (is_paged(size)) {
        lnr_pages_free(block, size);
    } else {
        lnr_free(block);
    }
}
