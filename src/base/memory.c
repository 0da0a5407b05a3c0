// Allocation from the C library's heap and from the system's pages.

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"

enum { HUGE_PAGE = 2 << 20 };

// No machine has more, and sizes below it can be rounded up without overflow.
static const size_t largest_block = SIZE_MAX / 4;

void *lnr_allocate(size_t size) {
    return malloc(size ? size : 1);
}

void *lnr_allocate_zeroed(size_t count, size_t size) {
    return calloc(count ? count : 1, size ? size : 1);
}

void *lnr_reallocate(void *memory, size_t size) {
    return realloc(memory, size ? size : 1);
}

void lnr_free(void *memory) {
    free(memory);
}

static size_t whole_pages(size_t size) {
    return (size_t)lnr_round_up(lnr_max((int64_t)size, 1), sysconf(_SC_PAGESIZE));
}

void *lnr_pages_allocate(size_t size) {
    if (size > largest_block) {
        return NULL;
    }
    size = whole_pages(size);
    // A huge page must start at a multiple of its size, so map more and trim both ends.
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *mapped =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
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

void lnr_pages_free(void *pages, size_t size) {
    if (pages) {
        munmap(pages, whole_pages(size));
    }
}

static bool is_paged(size_t size) {
    return !LNR_SANITIZING && size >= HUGE_PAGE / 2;
}

void *lnr_block_allocate(size_t size) {
    if (is_paged(size)) {
        return lnr_pages_allocate(size);
    }
    void *block = NULL;
    return posix_memalign(&block, LNR_ALIGNMENT, size ? size : 1) == 0 ? block : NULL;
}

void lnr_block_free(void *block, size_t size) {
    if (is_paged(size)) {
        lnr_pages_free(block, size);
    } else {
        free(block);
    }
}
