// Single characters in UTF-8.

#ifndef LNR_BASE_UTF8_H
#define LNR_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

#define LNR_UTF8_MOST_BYTES 4

// Each gives the bytes that the character takes, or 0 if it is not one: a surrogate, a number past
// the last, or bytes that are cut short or not the shortest spelling.
size_t lnr_utf8_decode(const char *text, size_t size, uint32_t *code);
size_t lnr_utf8_encode(uint32_t code, char text[LNR_UTF8_MOST_BYTES]);

#endif
