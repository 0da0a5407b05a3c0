// Attention that never holds more than a tile of scores. Each row keeps its largest score so far,
// and rescales its sums when that rises.
//
// A team of 16 has a few rows. Of a tile's scores each member has every 16th, and of the results,
// four neighbouring columns. Both products go through local memory, in steps that fit in 32 KiB.
//
// Variants: f32 f16
// Variants: few many

#include "attention_rows.cl"
#include "fault.h"

#ifdef VARIANT_many
#define TILE_ROWS ATTENTION_MANY_ROWS
#define STEP 32
#define RESIDENTS 3 // The groups that a unit should hold.
#else
#define TILE_ROWS ATTENTION_FEW_ROWS
#define STEP 64
#define RESIDENTS 4
#endif

#define MEMBERS 16
#define ROWS (TILE_ROWS * MEMBERS / ATTENTION_GROUP) // Of a team.

// The lengths of rows in local memory, in float4. Being odd, they spread a column over the banks.
#define STEP_PITCH (STEP / 4 + 1)
#define TILE_PITCH (MEMBERS + 1)

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

typedef struct total {
    float rows[ROWS];
} total;

FUNCTION total combine(int is_maximum, total a, total b) {
    EACH (r, ROWS) {
        a.rows[r] = is_maximum ? fmax(a.rows[r], b.rows[r]) : a.rows[r] + b.rows[r];
    }
    return a;
}

#include "teams.cl"

// Loading -----------------------------------------------------------------------------------------

// A block of Q, K or V. Q's rows start where `places` say, and the others are evenly spaced. Past
// the last row that one is repeated, so that no load needs a branch.
typedef struct block {
    const GLOBAL real *elements;
    attention_strides strides;
    bool is_queries; // `places` cannot say this: on some GPUs, local memory starts at NULL.
    int first_row, last_row;
    int first_column, columns; // Of the whole operand.
} block;

FUNCTION int start_of(block from, const LOCAL row_place *places, int row) {
    return from.is_queries ? places[row].q
                           : min(from.first_row + row, from.last_row) * from.strides.position;
}

// Only a pack that the last column cuts short is sure to have zeros after that.
FUNCTION void stage(LOCAL float4 *to, int rows, int packs, block from,
                    const LOCAL row_place *places) {
    if (from.strides.is_wide) {
        int pack = LOCAL_ID % packs, rows_at_once = ATTENTION_GROUP / packs;
        int column = min(from.first_column + 4 * pack, from.columns - 4);
        EACH (i, rows / rows_at_once) {
            int row = LOCAL_ID / packs + i * rows_at_once;
            to[row * (packs + 1) + pack] =
                load4(from.elements, start_of(from, places, row) + column);
        }
        return;
    }
#pragma unroll 1
    for (int i = LOCAL_ID; i < rows * packs * 4; i += ATTENTION_GROUP) {
        // Neighbouring work-items read neighbouring elements, also of a transposed operand.
        bool goes_down = from.strides.position == 1;
        int row = goes_down ? i % rows : i / (packs * 4);
        int place = goes_down ? i / rows : i % (packs * 4), column = from.first_column + place;
        ((LOCAL float *)to)[row * (packs + 1) * 4 + place] =
            column < from.columns
                ? load(from.elements, start_of(from, places, row) + column * from.strides.element)
                : 0.0f;
    }
}

// Scores ------------------------------------------------------------------------------------------

// `queries` are the team's, and `keys` the member's first.
FUNCTION void multiply(float scores[ROWS][4], const LOCAL float4 *queries, const LOCAL float4 *keys,
                       int packs) {
    for (int i = 0; i < packs; i++) {
        float4 k[4];
        EACH (j, 4) {
            k[j] = keys[j * MEMBERS * STEP_PITCH + i];
        }
        EACH (r, ROWS) {
            float4 q = queries[r * STEP_PITCH + i];
            EACH (j, 4) {
#ifdef VARIANT_few // Which waits for memory, and so can spare an addition to keep more digits.
                scores[r][j] += q.x * k[j].x + q.y * k[j].y + q.z * k[j].z + q.w * k[j].w;
#else
                scores[r][j] =
                    scores[r][j] + q.x * k[j].x + q.y * k[j].y + q.z * k[j].z + q.w * k[j].w;
#endif
            }
        }
    }
}

// `kind` is a constant, so that all the loads can start before the first has ended.
FUNCTION void mask_as(int kind, attention_sizes sizes, float scores[ROWS][4],
                      const GLOBAL real *mask, const LOCAL row_place *places, int first_key) {
    EACH (r, ROWS) {
        row_place place = places[r];
        EACH (j, 4) {
            int key = first_key + j * MEMBERS;
            int at = place.mask + min(key, max(place.end - 1, 0)) * sizes.mask.element;
            scores[r][j] = add_bias(place, key, scores[r][j], read_mask(kind, mask, at));
        }
    }
}

FUNCTION void finish_scores(attention_sizes sizes, float scores[ROWS][4], const GLOBAL real *mask,
                            const LOCAL row_place *places, int first_key) {
    EACH (i, ROWS * 4) {
        scores[i / 4][i % 4] *= sizes.scale;
    }
    if (sizes.softcap > 0.0f) {
        EACH (i, ROWS * 4) {
            scores[i / 4][i % 4] = cap(sizes, scores[i / 4][i % 4]);
        }
    }
    if (sizes.mask_kind == MASK_NONE) {
        mask_as(MASK_NONE, sizes, scores, mask, places, first_key);
    } else if (sizes.mask_kind == MASK_BOOL) {
        mask_as(MASK_BOOL, sizes, scores, mask, places, first_key);
    } else if (sizes.mask_kind == MASK_REAL) {
        mask_as(MASK_REAL, sizes, scores, mask, places, first_key);
    } else {
        mask_as(MASK_OTHER_REAL, sizes, scores, mask, places, first_key);
    }
}

// Sums --------------------------------------------------------------------------------------------

// A team's rows so far. `total_weight` counts only the member's own keys.
typedef struct progress {
    total largest, total_weight;
    float4 sums[ROWS];
} progress;

FUNCTION total largest_with(total largest, float scores[ROWS][4]) {
    EACH (i, ROWS * 4) {
        largest.rows[i / 4] = fmax(largest.rows[i / 4], scores[i / 4][i % 4]);
    }
    return largest;
}

// `weights` is the member's first.
FUNCTION void weigh_scores(progress *so_far, total largest, float scores[ROWS][4],
                           LOCAL float *weights) {
    EACH (r, ROWS) {
        float decay = weight_of(so_far->largest.rows[r], largest.rows[r]), sum = 0.0f;
        EACH (j, 4) {
            float weight = weight_of(scores[r][j], largest.rows[r]);
            weights[r * TILE_PITCH * 4 + j * MEMBERS] = weight;
            sum += weight;
        }
        so_far->total_weight.rows[r] = so_far->total_weight.rows[r] * decay + sum;
        so_far->sums[r] = weigh(decay, so_far->sums[r]);
    }
    so_far->largest = largest;
}

// `weights` are the team's, and `values` the member's.
FUNCTION void add_values(progress *so_far, const LOCAL float4 *weights, const LOCAL float4 *values,
                         int packs) {
    float4 sums[ROWS];
    EACH (r, ROWS) {
        sums[r] = ZEROS;
    }
    for (int i = 0; i < packs; i++) {
        float4 v[4];
        EACH (j, 4) {
            v[j] = values[(4 * i + j) * TILE_PITCH];
        }
        EACH (r, ROWS) {
            float4 w = weights[r * TILE_PITCH + i];
            sums[r] = sums[r] + v[0] * w.x + v[1] * w.y + v[2] * w.z + v[3] * w.w;
        }
    }
    // A value that is not finite spoils every row, even those that it is hidden from.
    if (!isfinite(sums[0].x + sums[0].y + sums[0].z + sums[0].w)) {
        EACH (r, ROWS) {
            sums[r] = ZEROS;
        }
#pragma unroll 1
        for (int key = 0; key < 4 * packs; key++) {
            EACH (r, ROWS) {
                sums[r] += weigh(((const LOCAL float *)weights)[r * TILE_PITCH * 4 + key],
                                 values[key * TILE_PITCH]);
            }
        }
    }
    EACH (r, ROWS) {
        so_far->sums[r] += sums[r];
    }
}

// A group's work ----------------------------------------------------------------------------------

typedef struct tile {
    int item, key_head, part;
    int first_row, rows, first_column;
} tile;

// The tiles of later queries come first, since a causal mask leaves them the most to do.
FUNCTION tile find_tile(attention_sizes sizes) {
    tile own;
    uint rest = GROUP_ID;
    own.first_column = rest % sizes.column_tiles * ATTENTION_COLUMNS;
    rest /= sizes.column_tiles;
    own.first_row = (sizes.row_tiles - 1 - rest % sizes.row_tiles) * TILE_ROWS;
    own.rows = min(sizes.queries * sizes.group - own.first_row, TILE_ROWS);
    rest /= sizes.row_tiles;
    own.part = rest % sizes.parts;
    rest /= sizes.parts;
    own.key_head = rest % sizes.key_heads;
    own.item = rest / sizes.key_heads;
    return own;
}

// Rows past the tile's last repeat that one.
FUNCTION int query_of(attention_sizes sizes, tile work, int row) {
    return (uint)(work.first_row + min(row, work.rows - 1)) / sizes.group;
}

FUNCTION int head_of(attention_sizes sizes, tile work, int row) {
    return work.key_head * sizes.group +
           (uint)(work.first_row + min(row, work.rows - 1)) % sizes.group;
}

// A sink is as good as a first key, which has no value.
FUNCTION progress begin_rows(attention_sizes sizes, tile work, team own, int team_row,
                             const GLOBAL real *sinks) {
    progress so_far;
    EACH (r, ROWS) {
        float sink = sinks && work.part == 0
                         ? load(sinks, head_of(sizes, work, team_row + r) * sizes.sink_step)
                         : -INFINITY;
        so_far.largest.rows[r] = sink;
        so_far.total_weight.rows[r] = own.member == 0 ? weight_of(sink, sink) : 0.0f;
        so_far.sums[r] = ZEROS;
    }
    return so_far;
}

FUNCTION void end_row(attention_sizes sizes, tile work, int row, int column, row_state state,
                      float4 sums, GLOBAL real *y, GLOBAL row_state *states) {
    int at = result_row(sizes, work.item, head_of(sizes, work, row), query_of(sizes, work, row));
    long part = (long)at * sizes.parts + work.part;
    if (sizes.is_unfinished && column == 0) {
        states[part] = state;
    }
    if (sizes.is_unfinished && column < sizes.value_depth) {
        ((GLOBAL float4 *)y)[part * packs_in_row(sizes) + column / 4] = sums;
    } else if (column < sizes.value_depth) {
        store_columns(sizes, y, at, column, sums * inverse_of(state.total_weight));
    }
}

// If the rows are to be left unfinished, `y` takes their weighted sums.
RESIDENT_KERNEL(attend, ATTENTION_GROUP, RESIDENTS)
(BUFFER(q), BUFFER(k), BUFFER(v), BUFFER(mask), BUFFER(key_counts), BUFFER(offsets), BUFFER(sinks),
 BUFFER(y), BUFFER(states), BUFFER(faults), attention_sizes sizes) {
    OPEN(const real, q);
    OPEN(const real, k);
    OPEN(const real, v);
    OPEN(const real, mask);
    OPEN(const long, key_counts);
    OPEN(const long, offsets);
    OPEN(const real, sinks);
    OPEN(real, y);
    OPEN(row_state, states);
    OPEN(int, faults);
    SHARED float4 left[TILE_ROWS * TILE_PITCH];       // Queries, and then weights.
    SHARED float4 right[ATTENTION_KEYS * STEP_PITCH]; // Keys, and then values.
    SHARED row_place places[TILE_ROWS];
    SHARED total board[ATTENTION_GROUP];

    tile work = find_tile(sizes);
    team own = join_team(MEMBERS, 1);
    int team_row = LOCAL_ID / MEMBERS * ROWS;
    if (LOCAL_ID < TILE_ROWS) {
        places[LOCAL_ID] =
            place_row(sizes, key_counts, offsets, work.item, head_of(sizes, work, LOCAL_ID),
                      query_of(sizes, work, LOCAL_ID));
    }
    if (LOCAL_ID == 0 && key_counts && (ulong)key_counts[work.item] > (ulong)sizes.keys) {
        atomic_max(faults, (int)FAULT_KEY_COUNT);
    }
    progress so_far = begin_rows(sizes, work, own, team_row, sinks);
    k += row_start(sizes.k, work.item, work.key_head, 0);
    v += row_start(sizes.v, work.item, work.key_head, 0);
    BARRIER();

    int part_begin = work.part * sizes.part_keys;
    int begin = max(part_begin, places[0].begin / ATTENTION_KEYS * ATTENTION_KEYS);
    int end = part_begin + min(sizes.part_keys, places[TILE_ROWS - 1].end - part_begin);
    bool has_rows = team_row < work.rows;
    for (int key = begin; key < end; key += ATTENTION_KEYS) {
        float scores[ROWS][4];
        EACH (i, ROWS * 4) {
            scores[i / 4][i % 4] = 0.0f;
        }
        // A loop with barriers that might not run at all takes PoCL much longer to compile.
        int done = 0;
        do {
            block queries = {q, sizes.q, true, 0, 0, done, sizes.depth};
            block keys = {k, sizes.k, false, key, end - 1, done, sizes.depth};
            stage(left, TILE_ROWS, STEP / 4, queries, places);
            stage(right, ATTENTION_KEYS, STEP / 4, keys, places);
            BARRIER();
            multiply(scores, left + team_row * STEP_PITCH, right + own.member * STEP_PITCH,
                     has_rows ? (min(sizes.depth - done, STEP) + 3) / 4 : 0);
            BARRIER();
            done += STEP;
        } while (done < sizes.depth);
        finish_scores(sizes, scores, mask, places + team_row, key + own.member);
        total largest = team_total(own, true, largest_with(so_far.largest, scores), board);
        weigh_scores(&so_far, largest, scores,
                     (LOCAL float *)(left + team_row * TILE_PITCH) + own.member);
        done = 0;
        do {
            block values = {
                v, sizes.v, false, key + done, end - 1, work.first_column, sizes.value_depth};
            stage(right, STEP, MEMBERS, values, places);
            BARRIER();
            add_values(&so_far, left + team_row * TILE_PITCH + done / 4, right + own.member,
                       has_rows ? (min(end - key - done, STEP) + 3) / 4 : 0);
            BARRIER();
            done += STEP;
        } while (done < min(end - key, ATTENTION_KEYS));
    }

    total total_weight = team_total(own, false, so_far.total_weight, board);
    EACH (r, ROWS) {
        row_state state = {so_far.largest.rows[r], total_weight.rows[r]};
        if (team_row + r < work.rows) {
            end_row(sizes, work, team_row + r, work.first_column + 4 * own.member, state,
                    so_far.sums[r], y, states);
        }
    }
}
