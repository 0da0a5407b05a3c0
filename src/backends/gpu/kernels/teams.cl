// Finds a work-item's team, and combines what its members have found. Whoever includes this first
// defines the type `total`, and `total combine(int kind, total a, total b)`, which must commute.

#ifndef LNR_BACKENDS_GPU_KERNELS_TEAMS_CL
#define LNR_BACKENDS_GPU_KERNELS_TEAMS_CL

#include "teams.h"

// A member totals this many loads apart before it adds them to the rest, since a running sum that
// has grown large drops the low digits of every small term.
#define BURST 16

typedef struct team {
    int size, abreast;
    int member;
} team;

// A team that is left over has line 0, and none of its elements.
typedef struct share {
    bool exists;
    int line, part;
    uint begin, end;
} share;

FUNCTION team join_team(int size, int abreast) {
    team own = {size, abreast, LOCAL_ID / abreast & (size - 1)};
    return own;
}

FUNCTION share find_share(team_sizes sizes) {
    uint teams = TEAMS_GROUP / sizes.size;
    uint groups = (sizes.lines + teams - 1) / teams; // For each part.
    uint line = GROUP_ID % groups * teams +
                LOCAL_ID / (sizes.size * sizes.abreast) * sizes.abreast +
                (LOCAL_ID & (sizes.abreast - 1));
    share own;
    own.exists = line < (uint)sizes.lines;
    own.line = own.exists ? line : 0;
    own.part = GROUP_ID / groups;
    own.begin = own.part * sizes.part_length;
    own.end = own.exists ? min(own.begin + sizes.part_length, (uint)sizes.length) : own.begin;
    return own;
}

// Combines the values of `count` members, from `first` on in steps of `step`.
FUNCTION total poll_members(team own, int kind, total value, LOCAL total *board, int first,
                            int count, int step) {
    board[LOCAL_ID] = value;
    BARRIER();
    int at = LOCAL_ID + (first - own.member) * own.abreast;
    total all = board[at];
    for (int i = 1; i < count; i++) {
        all = combine(kind, all, board[at + i * step * own.abreast]);
    }
    BARRIER();
    return all;
}

// `team_total` gives every member the same total. The whole group must call it together, and
// `board` has room for each work-item.
#ifdef __CUDACC_VER_MAJOR__

FUNCTION total trade_within_warp(total value, int distance) {
    int words[sizeof(total) / sizeof(int)];
    memcpy(words, &value, sizeof words);
#pragma unroll
    for (uint i = 0; i < sizeof words / sizeof(int); i++) {
        words[i] = __shfl_xor_sync(~0u, words[i], distance);
    }
    memcpy(&value, words, sizeof words);
    return value;
}

FUNCTION total team_total(team own, int kind, total value, LOCAL total *board) {
    int merged = 1;
    for (; merged < own.size && merged * own.abreast < warpSize; merged *= 2) {
        value = combine(kind, value, trade_within_warp(value, merged * own.abreast));
    }
    return merged == own.size ? value
                              : poll_members(own, kind, value, board, 0, own.size / merged, merged);
}

#else

// In two rounds, whatever the size: barriers in a loop are slow on a CPU, and slow to compile.
FUNCTION total team_total(team own, int kind, total value, LOCAL total *board) {
    int merged = min(own.size, 16);
    value = poll_members(own, kind, value, board, own.member & -merged, merged, 1);
    return poll_members(own, kind, value, board, 0, own.size / merged, merged);
}

#endif

#endif
