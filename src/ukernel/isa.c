// Chooses among the instruction sets that the library was built with.

#include "ukernel/isa.h"

#include <string.h>

#include "base/system.h"
#include "base/text.h"
#include "ukernel/narrow.h"

extern const lnr_ukernels lnr_ukernels_avx512, lnr_ukernels_avx2, lnr_ukernels_neon,
    lnr_ukernels_portable;
extern const lnr_narrow_ukernels lnr_narrow_avx512vnni, lnr_narrow_avx512, lnr_narrow_avxvnni,
    lnr_narrow_avx2, lnr_narrow_neondot, lnr_narrow_neon, lnr_narrow_portable;

static const lnr_isa sets[] = {
#if defined(__x86_64__)
    {"avx512vnni", &lnr_ukernels_avx512, &lnr_narrow_avx512vnni, lnr_cpu_has_avx512_vnni},
    {"avx512", &lnr_ukernels_avx512, &lnr_narrow_avx512, lnr_cpu_has_avx512},
    {"avxvnni", &lnr_ukernels_avx2, &lnr_narrow_avxvnni, lnr_cpu_has_avx_vnni},
    {"avx2", &lnr_ukernels_avx2, &lnr_narrow_avx2, lnr_cpu_has_avx2},
#elif defined(__aarch64__)
    {"neondot", &lnr_ukernels_neon, &lnr_narrow_neondot, lnr_cpu_has_neon_dot},
    {"neon", &lnr_ukernels_neon, &lnr_narrow_neon},
#endif
    {"portable", &lnr_ukernels_portable, &lnr_narrow_portable},
};

const lnr_isa *lnr_isa_available(int index) {
    for (size_t i = 0; i < LNR_COUNT(sets); i++) {
        if ((!sets[i].is_present || sets[i].is_present()) && index-- == 0) {
            return &sets[i];
        }
    }
    return NULL;
}

lnr_status *lnr_isa_choose(const lnr_isa **isa) {
    const char *wanted = lnr_environment("LANNER_ISA");
    lnr_phrase names = {0};
    const lnr_isa *set;
    for (int i = 0; (set = lnr_isa_available(i)); i++) {
        if (!wanted || strcmp(wanted, set->name) == 0) {
            *isa = set;
            return NULL;
        }
        lnr_phrase_append(&names, "%s%s", i ? ", " : "", set->name);
    }
    return lnr_fail(LNR_INVALID_ARGUMENT, "LANNER_ISA is \"%s\", but this CPU has: %s", wanted,
                    names.text);
}
