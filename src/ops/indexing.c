// Works out which runs of its data a gather or a scatter visits, and checks the indices.

#include "ops/indexing.h"

#include <inttypes.h>

enum { DATA, INDICES };

// Gather goes through all of its indices for each position on the axes in front.
static lnr_indexing along_axis(const lnr_view *data, const lnr_view *indices, int axis) {
    lnr_view bases = {NULL,
                      data->dtype,
                      2,
                      {lnr_view_span(data, 0, axis), lnr_view_count(indices)},
                      {lnr_view_span(data, axis, data->rank), 0}};
    lnr_view tuples = {NULL, indices->dtype, 2, {bases.shape[0], bases.shape[1]}, {0, 1}};
    return (lnr_indexing){bases, tuples, axis, 1, lnr_view_span(data, axis + 1, data->rank)};
}

lnr_indexing lnr_indexing_of(const lnr_node *node, const lnr_view *const *inputs) {
    const lnr_view *data = inputs[DATA], *indices = inputs[INDICES];
    const lnr_attribute *named = lnr_node_attribute(node, "axis");
    int first =
        named ? lnr_axis(named->integer, data->rank) : (int)lnr_node_int(node, "batch_dims");
    if (lnr_node_is(node, "Gather")) {
        return along_axis(data, indices, first);
    }
    // With an axis each index picks an element, and without one each row of indices picks a slice.
    lnr_indexing indexing = {.tuples = *indices, .first_axis = first, .depth = 1, .run_length = 1};
    if (!named) {
        indexing.depth = (int)indices->shape[--indexing.tuples.rank];
        indexing.run_length = lnr_view_span(data, first + indexing.depth, data->rank);
    }
    indexing.tuples.data = NULL;
    indexing.bases = indexing.tuples;
    indexing.bases.dtype = data->dtype;
    for (int axis = 0; axis < indexing.bases.rank; axis++) {
        indexing.bases.strides[axis] =
            (named ? axis != first : axis < first) ? data->strides[axis] : 0;
    }
    return indexing;
}

static int64_t index_at(const lnr_view *indices, int64_t at) {
    return indices->dtype == LNR_INT64 ? ((const int64_t *)indices->data)[at]
                                       : ((const int32_t *)indices->data)[at];
}

lnr_status *lnr_indexing_check(const lnr_indexing *indexing, const lnr_view *data,
                               const lnr_view *indices) {
    const int64_t depth = indexing->depth, *sizes = data->shape + indexing->first_axis;
    const int64_t count = lnr_view_count(indices);
    int64_t first_wrong = count;
    for (int64_t place = 0; place < depth; place++) {
        // Shifted and unsigned, an index needs one comparison.
        const uint64_t size = (uint64_t)sizes[place];
        int64_t at = place;
        while (at < first_wrong && (uint64_t)index_at(indices, at) + size < 2 * size) {
            at += depth;
        }
        first_wrong = lnr_min(first_wrong, at);
    }
    if (depth == 0 || first_wrong == count) {
        return NULL;
    }
    int place = (int)(first_wrong % depth);
    return lnr_fail(LNR_INVALID_ARGUMENT,
                    "index %" PRId64 " (element %" PRId64 " of indices) is out of range "
                    "for axis %d, which has size %" PRId64,
                    index_at(indices, first_wrong), first_wrong, indexing->first_axis + place,
                    sizes[place]);
}
