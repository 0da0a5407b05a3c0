// One pass of a reduction, over the middle axis of [outer, length, inner].
//
// Variants: f32 f16 integer

#include "totals.cl"

#include "teams.cl"

// A member reads four elements before it uses any, so that it waits for memory once.
FUNCTION total add_elements(reduce_sizes sizes, total all, const GLOBAL real *x, int first, uint i,
                            uint end) {
    number four[4];
#ifndef VARIANT_integer
    if (sizes.inner == 1 && (first & 3) == 0 && i + 4 <= end) {
        float4 loaded = load4(x, first + i);
        four[0] = loaded.x, four[1] = loaded.y, four[2] = loaded.z, four[3] = loaded.w;
    } else
#endif
    {
#pragma unroll
        for (int j = 0; j < 4; j++) {
            four[j] = read_number(sizes.recipe, x, first + min(i + j, end - 1) * sizes.inner);
        }
    }
#pragma unroll
    for (int j = 0; j < 4; j++) {
        if (i + j < end) {
            all = add_element(sizes.recipe, all, four[j], i + j);
        }
    }
    return all;
}

KERNEL(reduce, TEAMS_GROUP)(BUFFER(x), BUFFER(y), reduce_sizes sizes) {
    OPEN(const real, x);
    OPEN(real, y);
    SHARED total board[TEAMS_GROUP];
    team own = join_team(sizes.teams.size, sizes.teams.abreast);
    share work = find_share(sizes.teams);
    int outer = work.line / sizes.inner, column = work.line % sizes.inner;
    int first = outer * sizes.teams.length * sizes.inner + column, kind = sizes.recipe.combine;

    total all = empty_total(kind);
    if (sizes.reads_totals) {
        for (uint i = work.begin + own.member; i < work.end; i += own.size) {
            all = combine(kind, all, ((const GLOBAL total *)x)[first + i * sizes.inner]);
        }
    } else {
        for (uint i = work.begin + 4 * own.member, step = 4 * own.size; i < work.end;) {
            total burst = empty_total(kind);
            for (uint end = min(i + BURST * step, work.end); i < end; i += step) {
                burst = add_elements(sizes, burst, x, first, i, work.end);
            }
            all = combine(kind, all, burst);
        }
    }
    all = team_total(own, kind, all, board);

    if (work.exists && own.member == 0) {
        int at = (outer * sizes.teams.parts + work.part) * sizes.inner + column;
        if (sizes.writes_totals) {
            ((GLOBAL total *)y)[at] = all;
        } else if (sizes.recipe.give >= GIVE_FIRST_POSITION) {
            ((GLOBAL long *)y)[at] = abs(all.detail);
        } else {
            write_number(sizes.recipe, y, at, give(sizes.recipe, all, sizes.count));
        }
    }
}
