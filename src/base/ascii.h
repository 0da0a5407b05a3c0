// Classes of characters, whatever the process's locale is.

#ifndef LNR_BASE_ASCII_H
#define LNR_BASE_ASCII_H

#include "lanner/lanner.h"

static inline bool lnr_is_digit(int character) {
    return character >= '0' && character <= '9';
}

static inline bool lnr_is_space(int character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}

// The text without the spaces at its ends.
static inline lnr_string lnr_trim(lnr_string text) {
    while (text.size && lnr_is_space(text.data[0])) {
        text = (lnr_string){text.data + 1, text.size - 1};
    }
    while (text.size && lnr_is_space(text.data[text.size - 1])) {
        text.size--;
    }
    return text;
}

#endif
