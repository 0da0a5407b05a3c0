// NumPy's `.npy` files. A bfloat16 is stored as the ml_dtypes package stores it, as "V2". It does
// not tell the narrower types apart, so those are refused.

#ifndef LNR_FORMAT_NPY_H
#define LNR_FORMAT_NPY_H

#include "base/file.h"
#include "ir/tensor.h"

bool lnr_is_npy(lnr_bytes file);

// Reads versions 1 to 3, in either byte order and either element order, into a new public tensor.
LNR_MUST_USE lnr_status *lnr_npy_read(lnr_bytes file, lnr_tensor **tensor);

LNR_MUST_USE lnr_status *lnr_npy_save(const lnr_view *view, const char *path);

#endif
