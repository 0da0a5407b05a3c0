// TfIdfVectorizer, whose pool of n-grams is built into a trie at load.

#include "ops/ngrams.h"

#include <inttypes.h>

#include "ops/families.h"
#include "ops/infer.h"
#include "ops/lists.h"
#include "ops/lookup.h"

enum { TF, IDF, TFIDF };

static lnr_view pool_of(const lnr_node *node) {
    bool is_text = lnr_node_input(node, 0)->type.dtype == LNR_STRING;
    return LNR_NODE_LIST(node, is_text ? "pool_strings" : "pool_int64s");
}

// Where the n-grams of a length end in the pool, and those of the next length begin.
static int64_t section_end(const lnr_node *node, int64_t length) {
    lnr_ints starts = lnr_node_ints(node, "ngram_counts");
    return length < starts.count ? starts.items[length] : pool_of(node).shape[0];
}

static int64_t count_columns(const lnr_node *node) {
    lnr_ints columns = lnr_node_ints(node, "ngram_indexes");
    int64_t highest = -1;
    for (int64_t i = 0; i < columns.count; i++) {
        if (columns.items[i] < 0) {
            return -1;
        }
        highest = lnr_max(highest, columns.items[i]);
    }
    return lnr_saturating_add(highest, 1);
}

static lnr_status *check_pool(const lnr_node *node) {
    int64_t size = pool_of(node).shape[0], grams = 0;
    if (size == 0 || size > INT32_MAX) {
        return lnr_refuse("the pool for an X of %s has %" PRId64 " items",
                          lnr_dtype_name(lnr_node_input(node, 0)->type.dtype), size);
    }
    for (int64_t length = 1; length <= lnr_node_ints(node, "ngram_counts").count; length++) {
        int64_t begin = section_end(node, length - 1), end = section_end(node, length);
        if (begin < 0 || end < begin || end > size || (end - begin) % length != 0) {
            return lnr_refuse("ngram_counts puts the %" PRId64 "-grams from %" PRId64 " to %" PRId64
                              ", in a pool of %" PRId64,
                              length, begin, end, size);
        }
        grams += (end - begin) / length;
    }
    LNR_TRY(lnr_check_length("ngram_indexes", LNR_NODE_LIST(node, "ngram_indexes"), grams, false));
    return lnr_check_length("weights", LNR_NODE_LIST(node, "weights"), grams, true);
}

static lnr_status *infer_counts(const lnr_infer *infer, int64_t columns) {
    const lnr_type *x = infer->inputs[0];
    lnr_type *y = &infer->outputs[0];
    if (x->rank > 2) {
        return lnr_refuse("X has the shape %s, but must be a vector or a matrix",
                          lnr_type_phrase(x).text);
    }
    lnr_infer_copy_shape(y, x);
    if (x->rank != LNR_UNKNOWN_RANK) {
        y->rank = (int)lnr_max(x->rank, 1);
        y->shape[y->rank - 1] = lnr_dim_of(columns);
    }
    return NULL;
}

static lnr_status *infer_vectorizer(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    int64_t shortest = lnr_node_int(node, "min_gram_length");
    int64_t longest = lnr_node_int(node, "max_gram_length");
    if (shortest < 1 || longest < shortest) {
        return lnr_refuse("no n-gram has a length from %" PRId64 " to %" PRId64, shortest, longest);
    }
    if (lnr_node_int(node, "max_skip_count") < 0 || count_columns(node) < 0) {
        return lnr_refuse("neither max_skip_count nor any of ngram_indexes may be negative");
    }
    LNR_TRY(check_pool(node));
    return infer_counts(infer, count_columns(node));
}

// The trie ----------------------------------------------------------------------------------------

typedef struct trie {
    const lnr_view *pool, *pool_table, *edges, *table;
    int64_t *columns;
    float *weights;
    int64_t edge_count;
} trie;

// Gives the edge at which the n-gram ends.
static int64_t add_gram(trie *grams, int64_t begin, int64_t length) {
    int64_t state = 0, *keys = grams->edges->data;
    for (int64_t i = begin; i < begin + length; i++) {
        int64_t next = grams->edge_count;
        keys[next] =
            lnr_edge_key(state, lnr_lookup(grams->pool, grams->pool_table, grams->pool, i));
        int64_t *slot = lnr_lookup_slot(grams->edges, grams->table, grams->edges, next);
        if (!*slot) {
            grams->columns[next] = -1;
            *slot = ++grams->edge_count;
        }
        state = *slot;
    }
    return state - 1;
}

// An n-gram of a length that is not counted gets no column.
static void add_grams(trie *grams, const lnr_node *node) {
    const int64_t *columns = lnr_node_ints(node, "ngram_indexes").items;
    lnr_floats weights = lnr_node_floats(node, "weights");
    bool is_weighted = lnr_node_choice(node, "mode") != TF && weights.count > 0;
    int64_t shortest = lnr_node_int(node, "min_gram_length");
    int64_t longest =
        lnr_min(lnr_node_int(node, "max_gram_length"), lnr_node_ints(node, "ngram_counts").count);
    for (int64_t length = 1, gram = 0; length <= longest; length++) {
        int64_t end = section_end(node, length);
        for (int64_t i = section_end(node, length - 1); i < end; i += length, gram++) {
            int64_t edge = add_gram(grams, i, length);
            grams->columns[edge] = length < shortest ? -1 : columns[gram];
            grams->weights[edge] = is_weighted ? weights.items[gram] : 1;
        }
    }
}

static void expand_vectorizer(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_view list = pool_of(node);
    int64_t size = list.shape[0];
    lnr_value *pool = lnr_expand_list(expansion, list, list.dtype, size);
    lnr_value *pool_table = lnr_expand_table(expansion, pool);
    lnr_value *x = lnr_expand_cast(expansion, lnr_node_input(node, 0), list.dtype);
    void *keys, *columns, *weights;
    lnr_value *inputs[] = {
        LNR_EXPAND(expansion, "lanner.Find", x, pool, pool_table),
        lnr_expand_zeros(expansion, LNR_INT64, size, &keys),
        lnr_expand_empty_table(expansion, size),
        lnr_expand_zeros(expansion, LNR_INT64, size, &columns),
        lnr_expand_zeros(expansion, LNR_FLOAT32, size, &weights),
    };
    if (expansion->status || node->graph->arena.exhausted) {
        return;
    }
    trie grams = {&pool->constant->view,
                  &pool_table->constant->view,
                  &inputs[LNR_GRAMS_EDGES]->constant->view,
                  &inputs[LNR_GRAMS_TABLE]->constant->view,
                  columns,
                  weights};
    add_grams(&grams, node);
    lnr_value *y = lnr_expand(expansion, "lanner.CountGrams", inputs, LNR_COUNT(inputs),
                              LNR_WITH(LNR_SET_INT("width", count_columns(node)),
                                       LNR_SET_INT("skips", lnr_node_int(node, "max_skip_count")),
                                       LNR_SET_INT("once", lnr_node_choice(node, "mode") == IDF)));
    lnr_expand_give(expansion, 0, y);
}

static lnr_status *infer_count_grams(lnr_infer *infer) {
    return infer_counts(infer, lnr_node_int(infer->node, "width"));
}

const lnr_op lnr_ngram_ops[] = {
    {
        "TfIdfVectorizer",
        .since = 9,
        .flags = LNR_ANY_RANK,
        .inputs = LNR_FORMALS({"X", LNR_T}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_INDICES | LNR_ONLY(LNR_STRING), LNR_ONLY(LNR_FLOAT32)},
        .parameters =
            LNR_PARAMETERS({{"mode", LNR_ATTRIBUTE_STRING},
                            LNR_REQUIRED,
                            (const char *const[]){"TF", "IDF", "TFIDF", NULL}},
                           LNR_NEEDS("min_gram_length", INT), LNR_NEEDS("max_gram_length", INT),
                           LNR_NEEDS("max_skip_count", INT), LNR_NEEDS("ngram_counts", INTS),
                           LNR_NEEDS("ngram_indexes", INTS), LNR_MAYBE("pool_int64s", INTS),
                           LNR_MAYBE("pool_strings", STRINGS), LNR_MAYBE("weights", FLOATS)),
        .infer = infer_vectorizer,
        .expand = expand_vectorizer,
    },
    {
        "lanner.CountGrams",
        .inputs = LNR_FORMALS({"tokens", LNR_T}, {"edges", LNR_T}, {"table", LNR_T},
                              {"columns", LNR_T}, {"weights", LNR_U}),
        .outputs = LNR_FORMALS({"Y", LNR_U}),
        .types = {LNR_ONLY(LNR_INT64), LNR_ONLY(LNR_FLOAT32)},
        .parameters = LNR_PARAMETERS(LNR_NEEDS("width", INT), LNR_NEEDS("skips", INT),
                                     LNR_NEEDS("once", INT)),
        .infer = infer_count_grams,
    },
    {0},
};
