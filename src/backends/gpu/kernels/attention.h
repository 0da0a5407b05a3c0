// The arguments of the kernels in attention.cl and attention_finish.cl.

#ifndef LNR_BACKENDS_GPU_KERNELS_ATTENTION_H
#define LNR_BACKENDS_GPU_KERNELS_ATTENTION_H

#define ATTENTION_GROUP 128

// A group takes some rows, and this many of Y's columns, and goes through the keys by tiles.
#define ATTENTION_FEW_ROWS 16
#define ATTENTION_MANY_ROWS 64
#define ATTENTION_COLUMNS 64
#define ATTENTION_KEYS 64

enum { MASK_NONE, MASK_BOOL, MASK_REAL, MASK_OTHER_REAL };

// These are the values of `lnr_attention_stage`.
enum { AFTER_PRODUCT, AFTER_SOFTCAP, AFTER_MASK, AFTER_SOFTMAX };

typedef struct attention_strides {
    int item, head, position, element;
    int is_wide; // Four elements of a row can be loaded at once.
} attention_strides;

// A row is one query in one head. The rows that share a key head are [queries, `group`], and they
// are taken together, so that a decoder's few read its cache once.
typedef struct attention_sizes {
    int batch, key_heads, group, queries, keys, depth, value_depth;
    attention_strides q, k, v, mask;
    int mask_kind, keys_with_mask;
    int behind, ahead;          // Negative for no limit.
    int offset_step, sink_step; // 0 if one element serves all.
    float scale, softcap;
    int stage;

    // The keys are cut into parts, each with groups of its own. If `is_unfinished`, a group leaves
    // its largest scores, its total weights and its weighted sums in scratch memory.
    int row_tiles, column_tiles, parts, part_keys;
    int is_unfinished;
} attention_sizes;

#endif
