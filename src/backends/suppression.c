// Holds a contest among the boxes of each class in each image, and lists the winners.

#include "backends/suppression.h"

#include "base/memory.h"

enum { BOXES, SCORES, LIMIT, IOU_THRESHOLD, SCORE_THRESHOLD };

typedef struct tournament {
    const lnr_call *call;
    lnr_contest rules;
    lnr_box *boxes;
    lnr_ranked *ranked;    // Room for twice the boxes.
    int64_t (*winners)[3]; // The image, the class and the box.
    int64_t winner_count;
} tournament;

static float scalar_or_zero(const lnr_view *input) {
    return input ? *(const float *)input->data : 0;
}

// Any two opposite corners will do. A box with a negative size about its centre is empty.
static lnr_box box_of(const float *numbers, bool centered) {
    float a = numbers[0], b = numbers[1], c = numbers[2], d = numbers[3];
    lnr_box box = centered ? (lnr_box){a - c / 2, b - d / 2, a + c / 2, b + d / 2}
                           : (lnr_box){a < c ? a : c, b < d ? b : d, a < c ? c : a, b < d ? d : b};
    box.area = (box.right - box.left) * (box.bottom - box.top);
    return box.right > box.left && box.area > 0 && box.area < INFINITY ? box : (lnr_box){0};
}

static lnr_contest enter_boxes(const tournament *all, int64_t image, int64_t category) {
    const lnr_view *const *inputs = all->call->inputs;
    int64_t count = inputs[BOXES]->shape[1];
    const float *boxes = (const float *)inputs[BOXES]->data + image * count * 4;
    const float *scores = inputs[SCORES]->data;
    scores += (image * inputs[SCORES]->shape[1] + category) * count;
    bool centered = lnr_node_int(all->call->node, "center_point_box");
    bool takes_all = !inputs[SCORE_THRESHOLD];
    float least = scalar_or_zero(inputs[SCORE_THRESHOLD]);

    lnr_contest contest = all->rules;
    contest.boxes = all->boxes;
    contest.candidates = all->ranked;
    for (int64_t i = 0; i < count; i++) {
        if (scores[i] > least || takes_all) {
            all->boxes[i] = box_of(boxes + i * 4, centered);
            all->ranked[contest.count++] = (lnr_ranked){~lnr_rank_key_of_float(scores[i]), i};
        }
    }
    lnr_rank(all->ranked, all->ranked + count, contest.count);
    return contest;
}

static lnr_status *hold_contests(tournament *all, lnr_sieve *sieve) {
    const int64_t *shape = all->call->inputs[SCORES]->shape;
    for (int64_t i = 0; all->rules.limit > 0 && i < shape[0] * shape[1]; i++) {
        int64_t image = i / shape[1], category = i % shape[1];
        lnr_contest contest = enter_boxes(all, image, category);
        LNR_TRY(contest.count > 1 ? sieve(&contest) : NULL);
        for (int64_t j = 0; j < contest.count; j++) {
            int64_t winner[] = {image, category, contest.candidates[j].index};
            memcpy(all->winners[all->winner_count++], winner, sizeof winner);
        }
    }
    const lnr_view *output;
    LNR_TRY(lnr_call_make(all->call, 0, 2, (int64_t[]){all->winner_count, 3}, &output));
    if (all->winner_count > 0) {
        memcpy(output->data, all->winners, (size_t)lnr_view_bytes(output));
    }
    return NULL;
}

lnr_status *lnr_suppress(const lnr_call *call, lnr_sieve *sieve) {
    const lnr_view *scores = call->inputs[SCORES], *limit = call->inputs[LIMIT];
    int64_t count = lnr_view_count(scores) > 0 ? scores->shape[2] : 0;
    tournament all = {
        call,
        .rules.limit = limit ? lnr_clamp(*(const int64_t *)limit->data, 0, count) : 0,
        .rules.threshold = scalar_or_zero(call->inputs[IOU_THRESHOLD]),
    };
    if (!(all.rules.threshold >= 0 && all.rules.threshold <= 1)) {
        return lnr_fail(LNR_INVALID_ARGUMENT, "iou_threshold is %g, but must be from 0 to 1",
                        (double)all.rules.threshold);
    }
    int64_t most_winners = lnr_view_span(scores, 0, 2) * all.rules.limit;
    all.boxes = lnr_allocate((size_t)count * sizeof *all.boxes);
    all.ranked = lnr_allocate(2 * (size_t)count * sizeof *all.ranked);
    all.winners = lnr_allocate((size_t)most_winners * sizeof *all.winners);
    lnr_status *status =
        all.boxes && all.ranked && all.winners ? hold_contests(&all, sieve) : lnr_out_of_memory();
    lnr_free(all.boxes);
    lnr_free(all.ranked);
    lnr_free(all.winners);
    return status;
}
