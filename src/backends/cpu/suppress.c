// NonMaxSuppression that compares a box with many others at once, and only with those nearby.
//
// The plane is cut into strips that are wider than any box, and a box that is kept is filed under
// the strip where it starts. Boxes that overlap then start in the same strip, or in neighbours.
// Detectors that suppress all classes at once shift each class far from the rest, so that each
// comes to have strips of its own.

#include "backends/cpu/work.h"
#include "backends/suppression.h"
#include "base/memory.h"

enum { BUNDLE = 8, MOST_STRIPS = 256 };

// With no more boxes to keep than this, it costs more to sort them into strips than it saves.
#define FEW_BOXES 256

// Unused places are zeros, which overlap nothing.
typedef struct bundle {
    float left[BUNDLE], top[BUNDLE], right[BUNDLE], bottom[BUNDLE], area[BUNDLE];
} bundle;

typedef struct strip {
    int64_t first_bundle, count;
} strip;

typedef struct plane {
    double origin, density;        // In strips for each unit.
    strip strips[MOST_STRIPS + 2]; // The outer two stay empty, so that all others have neighbours.
    bundle *bundles;
} plane;

static strip *strip_of(plane *kept, lnr_box box) {
    return &kept->strips[1 + (int)((box.left - kept->origin) * kept->density)];
}

// Chooses the strips, and gives the bundles that they need if every box is kept.
static int64_t cut_strips(plane *kept, const lnr_contest *contest) {
    double low = INFINITY, high = -INFINITY, widest = 0;
    for (int64_t i = 0; i < contest->count; i++) {
        lnr_box box = contest->boxes[contest->candidates[i].index];
        double width = (double)box.right - box.left;
        low = box.left < low ? box.left : low;
        high = box.left > high ? box.left : high;
        widest = width > widest ? width : widest;
    }
    // With a margin for rounding.
    double width = 1.001 * fmax(widest, (high - low) / MOST_STRIPS);
    kept->origin = low;
    kept->density = width > 0 ? 1 / width : 0;
    for (int64_t i = 0; i < contest->count; i++) {
        strip_of(kept, contest->boxes[contest->candidates[i].index])->count++;
    }
    int64_t bundles = 0;
    for (strip *each = kept->strips; each < kept->strips + LNR_COUNT(kept->strips); each++) {
        int64_t needed = lnr_ceil_div(each->count, BUNDLE);
        *each = (strip){bundles, 0};
        bundles += needed;
    }
    return bundles;
}

static bool is_suppressed(const plane *kept, const strip *by, lnr_box box, float threshold) {
    const bundle *others = kept->bundles + by->first_bundle;
    for (int64_t left = by->count; left > 0; left -= BUNDLE, others++) {
        int any = 0;
        for (int i = 0; i < BUNDLE; i++) {
            lnr_box other = {others->left[i], others->top[i], others->right[i], others->bottom[i],
                             others->area[i]};
            any |= lnr_box_suppresses(other, box, threshold);
        }
        if (any) {
            return true;
        }
    }
    return false;
}

static void keep(plane *kept, strip *home, lnr_box box) {
    bundle *last = &kept->bundles[home->first_bundle + home->count / BUNDLE];
    int64_t i = home->count++ % BUNDLE;
    last->left[i] = box.left;
    last->top[i] = box.top;
    last->right[i] = box.right;
    last->bottom[i] = box.bottom;
    last->area[i] = box.area;
}

static lnr_status *sieve(lnr_contest *contest) {
    plane kept = {0};
    int64_t most = lnr_min(contest->count, contest->limit), count = 0;
    int64_t bundles = most > FEW_BOXES ? cut_strips(&kept, contest) : lnr_ceil_div(most, BUNDLE);
    kept.bundles = lnr_allocate_zeroed((size_t)bundles, sizeof(bundle));
    if (!kept.bundles) {
        return lnr_out_of_memory();
    }
    for (int64_t i = 0; i < contest->count && count < most; i++) {
        lnr_box box = contest->boxes[contest->candidates[i].index];
        strip *home = strip_of(&kept, box);
        if (!is_suppressed(&kept, home, box, contest->threshold) &&
            !is_suppressed(&kept, home - 1, box, contest->threshold) &&
            !is_suppressed(&kept, home + 1, box, contest->threshold)) {
            keep(&kept, home, box);
            contest->candidates[count++] = contest->candidates[i];
        }
    }
    contest->count = count;
    lnr_free(kept.bundles);
    return NULL;
}

static lnr_status *run(const lnr_call *call) {
    return lnr_suppress(call, sieve);
}

const lnr_kernel lnr_cpu_suppress_kernels[] = {
    {"NonMaxSuppression", LNR_ONLY(LNR_INT64), run, .name = "suppress"},
    {0},
};
