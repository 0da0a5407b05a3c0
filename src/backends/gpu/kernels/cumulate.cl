// Running totals along the middle axis of [outer, length, inner]. Each member of a team takes a
// stretch of the line: it totals that, learns the total of all before it, and goes over it again.
//
// Variants: f32 f16 integer

#include "totals.cl"

#include "teams.cl"

FUNCTION int offset_of(cumulate_sizes sizes, int line, int i) {
    int position = sizes.is_reversed ? sizes.teams.length - 1 - i : i;
    return (line / sizes.inner * sizes.teams.length + position) * sizes.inner + line % sizes.inner;
}

// Where lines have several parts, a launch without `y` first leaves their totals in `parts`.
KERNEL(cumulate, TEAMS_GROUP)(BUFFER(x), BUFFER(y), BUFFER(parts), cumulate_sizes sizes) {
    OPEN(const real, x);
    OPEN(real, y);
    OPEN(total, parts);
    SHARED total board[TEAMS_GROUP];
    team own = join_team(sizes.teams.size, sizes.teams.abreast);
    share work = find_share(sizes.teams);
    reduce_recipe recipe = sizes.recipe;
    int kind = recipe.combine, first_part = work.line * sizes.teams.parts;
    uint stretch = (work.end - work.begin + own.size - 1) / own.size;
    uint begin = work.begin + own.member * stretch, end = min(begin + stretch, work.end);

    total mine = empty_total(kind), earlier = mine;
    for (uint i = begin; i < end && (!y || own.member + 1 < own.size); i++) {
        mine = add_element(recipe, mine, read_number(recipe, x, offset_of(sizes, work.line, i)), 0);
    }
    for (int part = own.member; y && part < work.part; part += own.size) {
        earlier = combine(kind, earlier, parts[first_part + part]);
    }
    // The first launch has no earlier parts, and totals its own in their place.
    if (!y) {
        earlier = mine;
    }
    total all = team_total(own, kind, earlier, board);
    total before = poll_members(own, kind, mine, board, 0, own.member, 1);

    if (y) {
        if (own.member > 0) {
            all = combine(kind, all, before);
        }
        for (uint i = begin; i < end; i++) {
            int at = offset_of(sizes, work.line, i);
            number without = give(recipe, all, 0);
            all = add_element(recipe, all, read_number(recipe, x, at), 0);
            write_number(recipe, y, at, sizes.is_exclusive ? without : give(recipe, all, 0));
        }
    } else if (work.exists && own.member == 0) {
        parts[first_part + work.part] = all;
    }
}
