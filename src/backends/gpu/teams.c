// Chooses how many work-items share a line, and into how many parts it is cut.

#include "backends/gpu/teams.h"

#include <math.h>

enum {
    COALESCED = 32,   // Neighbouring work-items that should read neighbouring memory.
    BUSY_GROUPS = 4,  // On each multiprocessor, to hide the wait for memory.
    FEW_LOADS = 4,    // A member with no more than this has little to gain from help.
    SPLIT_LOADS = 32, // With fewer, further launches cost more than they save, on a GPU.
    MOST_LOADS = 1024 // A longer sum loses digits.
};

static const char *const names[] = {
    [LNR_GPU_ALONE] = "alone", [LNR_GPU_TEAMS] = "teams", [LNR_GPU_SPLIT] = "split"};

lnr_gpu_sharing lnr_gpu_offer_sharings(const lnr_task *task) {
    lnr_gpu_sharing wanted = LNR_GPU_AS_SUITS;
    for (lnr_gpu_sharing sharing = LNR_GPU_ALONE; sharing <= LNR_GPU_SPLIT; sharing++) {
        wanted = task->engine->offer(task, names[sharing]) ? sharing : wanted;
    }
    return wanted;
}

const char *lnr_gpu_sharing_name(const team_sizes *teams) {
    return names[teams->parts > 1  ? LNR_GPU_SPLIT
                 : teams->size > 1 ? LNR_GPU_TEAMS
                                   : LNR_GPU_ALONE];
}

static bool wants_more_members(const lnr_gpu *gpu, const team_sizes *teams, int64_t loads) {
    int width = teams->size * teams->abreast;
    if (width == TEAMS_GROUP || teams->size >= loads) {
        return false;
    }
    // A row that is shared widely stays in the cache between one reading and the next.
    bool is_long_row = teams->abreast == 1 && loads > (int64_t)teams->size * FEW_LOADS;
    return width < COALESCED || is_long_row ||
           lnr_gpu_team_groups(teams) < (int64_t)gpu->units * BUSY_GROUPS;
}

static int64_t count_parts(const lnr_gpu *gpu, lnr_gpu_sharing sharing, const team_sizes *teams,
                           int64_t loads) {
    int64_t each = lnr_ceil_div(loads, teams->size), parts = lnr_ceil_div(each, MOST_LOADS);
    int64_t groups = lnr_max(lnr_gpu_team_groups(teams), 1);
    bool gains = each >= (gpu->is_cpu ? MOST_LOADS : SPLIT_LOADS) && groups < gpu->units;
    if (sharing == LNR_GPU_SPLIT || (sharing == LNR_GPU_AS_SUITS && gains)) {
        int64_t filling = lnr_ceil_div((int64_t)gpu->units * BUSY_GROUPS, groups);
        parts = lnr_max(lnr_max(parts, 2), lnr_min(filling, each / FEW_LOADS));
    }
    // Past this, combining the parts would take longer than reading one.
    return lnr_clamp(parts, 1, (int64_t)sqrt((double)loads * teams->size) + 1);
}

team_sizes lnr_gpu_share(const lnr_task *task, lnr_gpu_sharing sharing, lnr_gpu_lines lines) {
    const lnr_gpu *gpu = lnr_gpu_of(task);
    team_sizes teams = {(int)lines.count, (int)lines.length, .parts = 1, .size = 1, .abreast = 1};
    int64_t loads = lnr_max(lnr_ceil_div(lines.length, lines.per_load), 1);
    while (teams.abreast < lnr_min(lines.abreast, COALESCED)) {
        teams.abreast *= 2;
    }
    bool is_alone = sharing == LNR_GPU_ALONE || (sharing == LNR_GPU_AS_SUITS && gpu->is_cpu);
    while (!is_alone && wants_more_members(gpu, &teams, loads)) {
        teams.size *= 2;
    }
    int64_t parts = sharing == LNR_GPU_WHOLE ? 1 : count_parts(gpu, sharing, &teams, loads);
    int64_t part_loads = lnr_ceil_div(loads, parts);
    teams.parts = (int)lnr_ceil_div(loads, part_loads);
    teams.part_length = (int)(part_loads * lines.per_load);
    return teams;
}
