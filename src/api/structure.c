// The public functions that simplify and compare whole graphs.

#include "api/session.h"
#include "builder/compare.h"
#include "builder/simplify.h"

lnr_status *lnr_graph_simplify(const lnr_graph *graph, const char *const *names,
                               const int64_t *sizes, size_t count, lnr_graph **simplified) {
    LNR_REQUIRE(graph);
    LNR_REQUIRE(simplified);
    for (size_t i = 0; i < count; i++) {
        LNR_REQUIRE(names);
        LNR_REQUIRE(names[i]);
        LNR_REQUIRE(sizes);
    }
    LNR_TRY(lnr_check_inputs(graph, "simplifying", false));
    return lnr_simplify(graph, names, sizes, count, false, simplified);
}

lnr_status *lnr_graph_same_structure(const lnr_graph *a, const lnr_graph *b, bool *same) {
    LNR_REQUIRE(a);
    LNR_REQUIRE(b);
    LNR_REQUIRE(same);
    return lnr_compare_graphs(a, b, same);
}
