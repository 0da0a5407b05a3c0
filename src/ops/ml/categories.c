// The operators of ai.onnx.ml that look categories up, and those that read and make maps.

#include <inttypes.h>

#include "ops/families.h"
#include "ops/lookup.h"
#include "ops/ml/scores.h"

#define KEYS (LNR_ML_FEATURES | LNR_ONLY(LNR_INT16) | LNR_ONLY(LNR_STRING))

static lnr_dtype input_dtype(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.dtype;
}

static lnr_status *check_keys(lnr_view keys, lnr_dtype dtype) {
    if (keys.shape[0] > 0 && dtype != LNR_UNKNOWN_DTYPE && keys.dtype != dtype) {
        return lnr_refuse("its keys are %s, but those that X holds are %s",
                          lnr_dtype_name(keys.dtype), lnr_dtype_name(dtype));
    }
    return NULL;
}

// LabelEncoder and CategoryMapper -----------------------------------------------------------------

// A side that is `numbered` is not listed: it is the positions of the other side's items.
typedef struct mapping {
    lnr_view keys, values;
    bool keys_numbered, values_numbered;
} mapping;

// CategoryMapper, and LabelEncoder in its first version, go in the direction that suits X.
static mapping mapping_of(const lnr_node *node) {
    lnr_view strings = LNR_NODE_LIST(node, "cats_strings", "classes_strings");
    if (strings.shape[0] == 0) {
        return (mapping){
            LNR_NODE_LIST(node, "keys_tensor", "keys_strings", "keys_int64s", "keys_floats"),
            LNR_NODE_LIST(node, "values_tensor", "values_strings", "values_int64s",
                          "values_floats")};
    }
    bool numbered = lnr_node_attribute(node, "classes_strings") != NULL;
    lnr_view numbers = numbered ? (lnr_view){NULL, LNR_INT64, 1, {strings.shape[0]}}
                                : LNR_NODE_LIST(node, "cats_int64s");
    return input_dtype(node) == LNR_STRING
               ? (mapping){strings, numbers, .values_numbered = numbered}
               : (mapping){numbers, strings, .keys_numbered = numbered};
}

static lnr_status *infer_mapper(lnr_infer *infer) {
    mapping map = mapping_of(infer->node);
    lnr_view fallback = LNR_NODE_LIST(infer->node, "default_tensor");
    if (map.keys.shape[0] == 0) {
        return lnr_refuse("it has no keys");
    }
    LNR_TRY(check_keys(map.keys, infer->inputs[0]->dtype));
    LNR_TRY(lnr_check_length("the list of values", map.values, map.keys.shape[0], false));
    LNR_TRY(lnr_check_length("default_tensor", fallback, 1, true));
    if (fallback.shape[0] > 0 && fallback.dtype != map.values.dtype) {
        return lnr_refuse("default_tensor is %s, but the values are %s",
                          lnr_dtype_name(fallback.dtype), lnr_dtype_name(map.values.dtype));
    }
    infer->outputs[0].dtype = map.values.dtype;
    return lnr_infer_same_shape(infer);
}

static lnr_value *expand_side(lnr_expansion *expansion, lnr_view list, bool numbered,
                              int64_t count) {
    lnr_value *side = lnr_expand_list(expansion, list, list.dtype, count);
    for (int64_t i = 0; side && numbered && i < count; i++) {
        lnr_store_int(LNR_INT64, side->constant->view.data, i, i);
    }
    return side;
}

static void store_default(const lnr_node *node, lnr_dtype dtype, void *item) {
    lnr_view given = LNR_NODE_LIST(node, "default_tensor");
    if (dtype == LNR_STRING) {
        const char *text = lnr_node_string(node, "default_string");
        const lnr_string *copy =
            given.data ? lnr_strings_copy(&node->graph->arena, given.data, 1) : NULL;
        *(lnr_string *)item = copy ? *copy : (lnr_string){text, strlen(text)};
    } else if (given.data) {
        memcpy(item, given.data, lnr_dtype_size(dtype));
    } else if (lnr_dtype_in(dtype, LNR_FLOATS)) {
        lnr_store_float(dtype, item, 0, lnr_node_float(node, "default_float"));
    } else {
        lnr_store_int(dtype, item, 0, lnr_node_int(node, "default_int64"));
    }
}

// The default follows the values, at the position that stands for a missing key.
static void expand_mapper(lnr_expansion *expansion) {
    if (!lnr_expand_align(expansion)) {
        return;
    }
    const lnr_node *node = expansion->node;
    mapping map = mapping_of(node);
    int64_t count = map.keys.shape[0];
    lnr_value *keys = expand_side(expansion, map.keys, map.keys_numbered, count);
    lnr_value *values = expand_side(expansion, map.values, map.values_numbered, count + 1);
    if (values) {
        size_t offset = (size_t)count * lnr_dtype_size(map.values.dtype);
        store_default(node, map.values.dtype, (char *)values->constant->view.data + offset);
    }
    lnr_value *positions = lnr_expand_find(expansion, lnr_node_input(node, 0), keys);
    lnr_expand_give(expansion, 0, LNR_EXPAND(expansion, "Gather", values, positions));
}

// OneHotEncoder -----------------------------------------------------------------------------------

static lnr_view categories_of(const lnr_node *node) {
    return LNR_NODE_LIST(node, input_dtype(node) == LNR_STRING ? "cats_strings" : "cats_int64s");
}

static lnr_status *add_axis(const lnr_infer *infer, int64_t size) {
    const lnr_type *x = infer->inputs[0];
    if (x->rank == LNR_UNKNOWN_RANK) {
        return NULL;
    }
    lnr_infer_copy_shape(&infer->outputs[0], x);
    LNR_TRY(lnr_infer_rank(&infer->outputs[0], x->rank + 1));
    infer->outputs[0].shape[x->rank] = lnr_dim_of(size);
    return NULL;
}

static lnr_status *infer_one_hot_encoder(lnr_infer *infer) {
    int64_t count = categories_of(infer->node).shape[0];
    if (count == 0) {
        return lnr_refuse("it has no categories for an X of %s",
                          lnr_dtype_name(infer->inputs[0]->dtype));
    }
    return add_axis(infer, count);
}

static void expand_one_hot_encoder(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_view list = categories_of(node);
    lnr_value *x = lnr_expand_cast(expansion, lnr_node_input(node, 0), list.dtype);
    lnr_value *keys = lnr_expand_list(expansion, list, list.dtype, list.shape[0]);
    lnr_value *y = lnr_expand(expansion, "lanner.Indicate",
                              LNR_INPUTS(x, keys, lnr_expand_table(expansion, keys)),
                              LNR_WITH(LNR_SET_INT("zeros", lnr_node_int(node, "zeros"))));
    lnr_expand_give(expansion, 0, y);
}

static lnr_status *infer_indicate(lnr_infer *infer) {
    return add_axis(infer, lnr_type_count(infer->inputs[1]));
}

// Maps --------------------------------------------------------------------------------------------

// The types of the keys and the values, which rules on integers are not shown.
static const lnr_dtype *map_dtypes(const lnr_node *node) {
    return lnr_node_input(node, 0)->type.contents.dtypes;
}

static lnr_status *infer_row_of_values(const lnr_infer *infer, lnr_dim length) {
    lnr_type *y = &infer->outputs[0];
    y->dtype = map_dtypes(infer->node)[1];
    y->rank = 2;
    y->shape[0] = lnr_dim_of(1);
    y->shape[1] = length;
    return NULL;
}

static lnr_status *infer_zip_map(lnr_infer *infer) {
    lnr_view labels = lnr_node_labels(infer->node);
    lnr_type *z = &infer->outputs[0];
    if (labels.shape[0] == 0) {
        return lnr_refuse("it has no class labels");
    }
    LNR_TRY(lnr_infer_features(infer, labels.shape[0]));
    LNR_TRY(lnr_infer_scores(infer, z, labels.shape[0]));
    z->rank = 1;
    z->contents = (lnr_contents){{LNR_MAP, labels.dtype, LNR_FLOAT32}};
    return NULL;
}

static lnr_view vocabulary_of(const lnr_node *node) {
    return LNR_NODE_LIST(node, "string_vocabulary", "int64_vocabulary");
}

static lnr_status *infer_dict_vectorizer(lnr_infer *infer) {
    lnr_view keys = vocabulary_of(infer->node);
    LNR_TRY(check_keys(keys, map_dtypes(infer->node)[0]));
    return infer_row_of_values(infer, lnr_dim_of(keys.shape[0]));
}

static void expand_dict_vectorizer(lnr_expansion *expansion) {
    lnr_view list = vocabulary_of(expansion->node);
    lnr_value *keys =
        lnr_expand_list(expansion, list, map_dtypes(expansion->node)[0], list.shape[0]);
    lnr_expand_give(expansion, 0,
                    LNR_EXPAND(expansion, "lanner.SpreadMap", lnr_node_input(expansion->node, 0),
                               keys, lnr_expand_table(expansion, keys)));
}

static lnr_status *infer_spread_map(lnr_infer *infer) {
    return infer_row_of_values(infer, infer->inputs[1]->shape[0]);
}

static lnr_dtype cast_target(const lnr_node *node) {
    static const lnr_dtype by_choice[] = {LNR_FLOAT32, LNR_STRING, LNR_INT64};
    return by_choice[lnr_node_choice(node, "cast_to")];
}

// The length of a sparse row, or -1 for a dense one, which is as long as the map.
static int64_t sparse_length(const lnr_node *node) {
    return lnr_node_choice(node, "map_form") == 1 ? lnr_node_int(node, "max_map") : -1;
}

static lnr_status *infer_sorted_row(const lnr_infer *infer, int64_t length) {
    return infer_row_of_values(infer,
                               length < 0 ? lnr_dim_unknown(infer->dims) : lnr_dim_of(length));
}

static lnr_status *infer_cast_map(lnr_infer *infer) {
    const lnr_node *node = infer->node;
    if (map_dtypes(node)[0] == LNR_STRING) {
        return lnr_refuse("the keys of X are strings, but must be int64");
    }
    if (lnr_node_choice(node, "map_form") == 1 && sparse_length(node) < 1) {
        return lnr_refuse("max_map is %" PRId64 ", but must be positive", sparse_length(node));
    }
    LNR_TRY(infer_sorted_row(infer, sparse_length(node)));
    infer->outputs[0].dtype = cast_target(node);
    return NULL;
}

static void expand_cast_map(lnr_expansion *expansion) {
    const lnr_node *node = expansion->node;
    lnr_value *row = lnr_expand(expansion, "lanner.SortMap", LNR_INPUTS(lnr_node_input(node, 0)),
                                LNR_WITH(LNR_SET_INT("length", sparse_length(node))));
    lnr_expand_give(expansion, 0, lnr_expand_cast(expansion, row, cast_target(node)));
}

static lnr_status *infer_sort_map(lnr_infer *infer) {
    return infer_sorted_row(infer, lnr_node_int(infer->node, "length"));
}

#define FROM_TO(op_name, from, to)                                                                 \
    .name = (op_name), .inputs = LNR_FORMALS({"X", LNR_T}), .outputs = LNR_FORMALS({"Y", LNR_U}),  \
    .types = {from, to}

#define LOOKS_UP(op_name, from, keys, to)                                                          \
    .name = (op_name), .inputs = LNR_FORMALS({"X", LNR_T}, {"keys", LNR_U}, {"table", LNR_V}),     \
    .outputs = LNR_FORMALS({"Y", LNR_W}), .types = {from, keys, LNR_ONLY(LNR_INT64), to}

// clang-format off
#define DEFAULTS                                                                                   \
    LNR_INT("default_int64", -1),                                                                  \
    {{"default_string", LNR_ATTRIBUTE_STRING, .string = "_Unused"}, LNR_DEFAULTED}
// clang-format on

#define CATEGORIES LNR_MAYBE("cats_int64s", INTS), LNR_MAYBE("cats_strings", STRINGS)

#define SIDE(name)                                                                                 \
    LNR_MAYBE(name "_tensor", TENSOR), LNR_MAYBE(name "_strings", STRINGS),                        \
        LNR_MAYBE(name "_int64s", INTS), LNR_MAYBE(name "_floats", FLOATS)

const lnr_op lnr_ml_category_ops[] = {
    {
        FROM_TO("ai.onnx.ml.LabelEncoder", KEYS, KEYS),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(
            SIDE("keys"), SIDE("values"), DEFAULTS, LNR_FLOAT("default_float", -0.0F),
            LNR_MAYBE("default_tensor", TENSOR), LNR_MAYBE("classes_strings", STRINGS)),
        .infer = infer_mapper,
        .expand = expand_mapper,
    },
    {
        FROM_TO("ai.onnx.ml.CategoryMapper", LNR_ML_LABELS, LNR_ML_LABELS),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(CATEGORIES, DEFAULTS),
        .infer = infer_mapper,
        .expand = expand_mapper,
    },
    {
        FROM_TO("ai.onnx.ml.OneHotEncoder", KEYS, LNR_ONLY(LNR_FLOAT32)),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(CATEGORIES, LNR_INT("zeros", 1)),
        .infer = infer_one_hot_encoder,
        .expand = expand_one_hot_encoder,
    },
    {
        LOOKS_UP("lanner.Indicate", LNR_ML_LABELS, LNR_ML_LABELS, LNR_ONLY(LNR_FLOAT32)),
        .parameters = LNR_PARAMETERS(LNR_NEEDS("zeros", INT)),
        .infer = infer_indicate,
    },
    {
        FROM_TO("ai.onnx.ml.ZipMap", LNR_ONLY(LNR_FLOAT32), LNR_ONLY(LNR_SEQUENCE)),
        .flags = LNR_ANY_RANK,
        .parameters = LNR_PARAMETERS(LNR_MAYBE("classlabels_int64s", INTS),
                                     LNR_MAYBE("classlabels_strings", STRINGS)),
        .infer = infer_zip_map,
    },
    {
        FROM_TO("ai.onnx.ml.DictVectorizer", LNR_ONLY(LNR_MAP), KEYS),
        .parameters = LNR_PARAMETERS(LNR_MAYBE("int64_vocabulary", INTS),
                                     LNR_MAYBE("string_vocabulary", STRINGS)),
        .infer = infer_dict_vectorizer,
        .expand = expand_dict_vectorizer,
    },
    {
        LOOKS_UP("lanner.SpreadMap", LNR_ONLY(LNR_MAP), LNR_ML_LABELS, KEYS),
        .infer = infer_spread_map,
    },
    {
        FROM_TO("ai.onnx.ml.CastMap", LNR_ONLY(LNR_MAP), KEYS),
        .parameters =
            LNR_PARAMETERS(LNR_CHOICE("cast_to", "TO_FLOAT", "TO_STRING", "TO_INT64"),
                           LNR_CHOICE("map_form", "DENSE", "SPARSE"), LNR_INT("max_map", 1)),
        .infer = infer_cast_map,
        .expand = expand_cast_map,
    },
    {
        FROM_TO("lanner.SortMap", LNR_ONLY(LNR_MAP), KEYS),
        .flags = LNR_SIZED_BY_DATA,
        .parameters = LNR_PARAMETERS(LNR_NEEDS("length", INT)),
        .infer = infer_sort_map,
    },
    {0},
};
