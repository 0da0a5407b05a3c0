// The text of the files in kernels/, and the whole programs that are made from it.

#ifndef LNR_BACKENDS_GPU_SOURCE_H
#define LNR_BACKENDS_GPU_SOURCE_H

#include "base/status.h"
#include "base/text.h"

typedef struct lnr_gpu_file {
    const char *name, *text;
} lnr_gpu_file;

// The build writes this. It ends in a row without a name.
extern const lnr_gpu_file lnr_gpu_files[];

// Appends to `program` a macro for each of `variants`, the file `prelude`, and then `text`.
//
// A line such as `#include "fault.h"` gives way to that file the first time, and to nothing after
// that, whatever conditions stand around it. So the compiler needs neither files nor options.
LNR_MUST_USE lnr_status *lnr_gpu_assemble(const char *prelude, const char *variants,
                                          const char *text, lnr_text *program);

#endif
