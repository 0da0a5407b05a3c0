// Shares out work along lines of elements, as kernels/teams.h describes.

#ifndef LNR_BACKENDS_GPU_TEAMS_H
#define LNR_BACKENDS_GPU_TEAMS_H

#include "backends/gpu/gpu.h"
#include "backends/gpu/kernels/teams.h"

typedef enum lnr_gpu_sharing {
    LNR_GPU_AS_SUITS,
    LNR_GPU_ALONE, // A team has one member.
    LNR_GPU_TEAMS, // A line has one team, unless its sums would get too long.
    LNR_GPU_SPLIT, // A line has several.
    LNR_GPU_WHOLE, // A line has one team, however long it is. This is not offered.
} lnr_gpu_sharing;

typedef struct lnr_gpu_lines {
    int64_t count, length;
    int64_t per_load; // The elements that a member takes at a time. A part has a multiple of it.
    int64_t abreast;  // How many lines lie side by side, where a line's own elements do not.
} lnr_gpu_lines;

// Offers the ways of sharing as algorithms, and gives the one that is wanted.
lnr_gpu_sharing lnr_gpu_offer_sharings(const lnr_task *task);

team_sizes lnr_gpu_share(const lnr_task *task, lnr_gpu_sharing sharing, lnr_gpu_lines lines);

// For profiles.
const char *lnr_gpu_sharing_name(const team_sizes *teams);

static inline int64_t lnr_gpu_team_groups(const team_sizes *teams) {
    return lnr_ceil_div(teams->lines, TEAMS_GROUP / teams->size) * teams->parts;
}

#endif
