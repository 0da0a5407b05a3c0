// Strings as a `.npy` file holds them: all of one width in UTF-32, and padded with zeros. So a
// string loses any zeros at its end, as it does in NumPy.

#ifndef LNR_FORMAT_NPY_STRINGS_H
#define LNR_FORMAT_NPY_STRINGS_H

#include "format/protobuf_write.h"
#include "ir/tensor.h"

// Fills a tensor from `width` code points for each string, which are overwritten.
LNR_MUST_USE lnr_status *lnr_npy_decode_strings(uint32_t *codes, int64_t width, lnr_tensor *tensor);

// Finds the least width that holds each of the strings, and appends them at that width.
LNR_MUST_USE lnr_status *lnr_npy_encode_strings(const lnr_view *view, int64_t *width,
                                                lnr_writer *codes);

#endif
