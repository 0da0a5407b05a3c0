// Every allocation of the engine goes through here. Each function gives NULL when memory runs out,
// or would go past the cap of `lnr_set_memory_limit`.

#ifndef LNR_BASE_MEMORY_H
#define LNR_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

// A cache line, and the widest vector.
#define LNR_ALIGNMENT 64

// The heap. A size of zero still gives a pointer.
void *lnr_allocate(size_t size);
void *lnr_allocate_zeroed(size_t count, size_t size);
void *lnr_reallocate(void *memory, size_t size);
void lnr_free(void *memory);

// Zeroed pages straight from the system, for blocks that are large or long-lived. They cost nothing
// until touched, are huge pages where they can be, and go back to the system when freed.
void *lnr_pages_allocate(size_t size);
void lnr_pages_free(void *pages, size_t size);

// Such pages, of which few will be written, and far apart. Only what the caller charges
// for counts toward the cap.
void *lnr_pages_reserve(size_t size);
void lnr_pages_unreserve(void *pages, size_t size);

// Counts bytes toward the cap, or returns false if they do not fit.
bool lnr_memory_charge(size_t size);
void lnr_memory_refund(size_t size);

// The bytes that count toward it now.
size_t lnr_memory_held(void);

// For the elements of tensors: aligned to a cache line, from the heap if small and pages if large.
void *lnr_block_allocate(size_t size);
void lnr_block_free(void *block, size_t size);

// Whether AddressSanitizer is watching, in which case blocks should not be carved from larger ones.
#if defined(__SANITIZE_ADDRESS__)
#define LNR_SANITIZING 1
#elif defined(__has_feature)
#define LNR_SANITIZING __has_feature(address_sanitizer)
#else
#define LNR_SANITIZING 0
#endif

#endif
