// Joins a program's files into one text, with #line so that a compiler's log still names them.

#include "backends/gpu/source.h"

#include <string.h>

#include "base/map.h"

typedef struct assembly {
    lnr_text *program;
    lnr_map included; // By name.
} assembly;

static lnr_status *expand(assembly *self, const char *name, const char *text);

// No file is entered twice, which also bounds the recursion.
static lnr_status *include(assembly *self, const char *name, size_t length) {
    if (lnr_map_get(&self->included, name, length)) {
        return NULL;
    }
    if (!lnr_map_put(&self->included, name, length, self)) {
        return lnr_out_of_memory();
    }
    for (const lnr_gpu_file *file = lnr_gpu_files; file->name; file++) {
        if (strlen(file->name) == length && memcmp(file->name, name, length) == 0) {
            return expand(self, file->name, file->text);
        }
    }
    return lnr_fail(LNR_DEVICE_FAILED, "the kernels have no file \"%.*s\"", (int)length, name);
}

static lnr_status *expand(assembly *self, const char *name, const char *text) {
    static const char directive[] = "#include \"";
    lnr_text_append(self->program, "#line 1 \"%s\"\n", name);
    for (int line = 1; *text; line++) {
        size_t length = strcspn(text, "\n");
        if (strncmp(text, directive, strlen(directive)) == 0) {
            const char *wanted = text + strlen(directive);
            LNR_TRY(include(self, wanted, strcspn(wanted, "\"\n")));
            lnr_text_append(self->program, "#line %d \"%s\"", line + 1, name);
        } else {
            lnr_text_append_raw(self->program, text, length);
        }
        lnr_text_append_raw(self->program, "\n", 1);
        text += length + (text[length] == '\n');
    }
    return NULL;
}

static void define_variants(lnr_text *program, const char *variants) {
    for (variants += strspn(variants, " "); *variants; variants += strspn(variants, " ")) {
        int length = (int)strcspn(variants, " ");
        lnr_text_append(program, "#define VARIANT_%.*s 1\n", length, variants);
        variants += length;
    }
}

lnr_status *lnr_gpu_assemble(const char *prelude, const char *variants, const char *text,
                             lnr_text *program) {
    assembly self = {program};
    define_variants(program, variants);
    lnr_status *status = include(&self, prelude, strlen(prelude));
    if (!status) {
        status = expand(&self, "program", text);
    }
    lnr_map_release(&self.included);
    return !status && program->exhausted ? lnr_out_of_memory() : status;
}
