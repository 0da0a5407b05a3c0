// Runs one variant on a device, under each algorithm, and compares it with the reference.

#include "trial.h"

#include <stdlib.h>
#include <string.h>

#include "../placement.h"
#include "../save.h"
#include "../session.h"
#include "../text.h"
#include "compare.h"
#include "samples.h"

typedef struct trial {
    const arguments *given;
    const variant *tested;
    lnr_graph *graph;
    samples data;
    words *offered; // The algorithms for each series.
    outcome result;
} trial;

// One session of a trial, and the run of it that is under way.
typedef struct attempt {
    const char *algorithm; // NULL leaves the choice to the kernels.
    lnr_session *session;
    const series *shaped;
    const sample *fed;
    bindings placed; // The outputs, on the device.
    bindings found;  // The same, on the host.
} attempt;

// Consumes the status, and gives its message or NULL.
static char *explain(lnr_status *status) {
    char *message = status ? duplicate(lnr_status_message(status)) : NULL;
    lnr_status_free(status);
    return message;
}

// Claims ------------------------------------------------------------------------------------------

// A device runs these with its kernel for lanner.Copy, unless they are free as views.
static bool is_move(const char *name) {
    return find_word("Expand Slice Split Transpose", name) != NULL;
}

static bool is_plumbing(const char *name) {
    return is_copy(name) || strcmp(name, "lanner.Dims") == 0;
}

// The engine adds such steps around those that a case is about.
static bool is_incidental(const variant *tested, const char *name) {
    return is_plumbing(name) ||
           ((is_move(name) || find_word("Cast Identity Reshape Squeeze Unsqueeze", name)) &&
            !find_word(tested->model, name));
}

static claim *find_claim(const outcome *result, const char *name) {
    for (size_t i = 0; i < result->claim_count; i++) {
        if (strcmp(result->claims[i].name, name) == 0) {
            return &result->claims[i];
        }
    }
    return NULL;
}

// `reason` is NULL if the device took the step.
static claim *note_claim(outcome *result, const char *name, const char *reason) {
    claim *noted = find_claim(result, name);
    if (!noted) {
        result->claims = grow(result->claims, result->claim_count, sizeof *result->claims);
        noted = &result->claims[result->claim_count++];
        *noted = (claim){duplicate(name), duplicate(reason)};
    }
    if (!reason) {
        free(noted->reason);
        noted->reason = NULL;
        result->is_claimed = true;
    }
    return noted;
}

static void note_claims(trial *test, const lnr_session *session) {
    lnr_profile *steps = NULL;
    check(lnr_session_list_steps(session, &steps));
    size_t count = lnr_profile_step_count(steps);
    bool only_moves = true; // As when DepthToSpace has been spelled out.
    for (size_t i = 0; i < count; i++) {
        only_moves &= is_incidental(test->tested, lnr_profile_text(steps, i, "operator"));
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = lnr_profile_text(steps, i, "operator");
        if (only_moves ? !is_plumbing(name) : !is_incidental(test->tested, name)) {
            bool is_taken = is_on_device(session, steps, i);
            note_claim(&test->result, name, is_taken ? NULL : lnr_profile_text(steps, i, "reason"));
        }
    }
    lnr_profile_free(steps);
}

// Gives NULL if the run fails, which is for the rounds to report.
static lnr_profile *profile_run(const attempt *run) {
    lnr_profile *steps = NULL;
    const bindings *inputs = &run->fed->inputs;
    lnr_status_free(lnr_session_profile(run->session, inputs->items, inputs->count, &steps));
    return steps;
}

// Notes what only a run can tell: whether a move is a copy, and which algorithms are on offer.
static void note_kernels(trial *test, const attempt *run, words *offered) {
    lnr_profile *steps = profile_run(run);
    for (size_t i = 0; steps && i < lnr_profile_step_count(steps); i++) {
        const char *name = lnr_profile_text(steps, i, "operator");
        claim *noted = find_claim(&test->result, name);
        if (!noted || !is_on_device(run->session, steps, i)) {
            continue;
        }
        if (is_move(name) && !is_host(test->given->device) &&
            !find_word("view empty", lnr_profile_text(steps, i, "kernel"))) {
            noted = note_claim(&test->result, "lanner.Copy", NULL);
        }
        words names = words_split(lnr_profile_text(steps, i, "algorithms"), ' ');
        for (size_t j = 0; j < names.count; j++) {
            words_include(offered, names.items[j]);
            words_include(&noted->algorithms, names.items[j]);
        }
        words_free(&names);
    }
    lnr_profile_free(steps);
}

// Failures ----------------------------------------------------------------------------------------

static char *list_kernels(const attempt *run) {
    lnr_profile *steps = profile_run(run);
    words kernels = {0};
    for (size_t i = 0; steps && i < lnr_profile_step_count(steps); i++) {
        char *kernel = NULL;
        const char *name = lnr_profile_text(steps, i, "operator");
        append(&kernel, "%s (%s)", name, lnr_profile_text(steps, i, "kernel"));
        words_include(&kernels, is_copy(name) ? "" : kernel);
        free(kernel);
    }
    char *text = words_join(&kernels);
    words_free(&kernels);
    lnr_profile_free(steps);
    return text;
}

static void save_tensors(const char *parent, const char *name, const bindings *all) {
    if (!all->count || !all->items[0].tensor) {
        return;
    }
    char *folder = NULL;
    append(&folder, "%s/%s", parent, name);
    make_folder(folder);
    char **paths = save_outputs(all->items, all->count, folder, NULL);
    words_free(&(words){paths, all->count});
    free(folder);
}

static char *save_failure(const trial *test, const attempt *run) {
    char *folder = NULL, *model = NULL;
    append(&folder, "%s/%s-%zu", test->given->output, test->tested->name,
           test->result.failure_count + 1);
    append(&model, "%s/model.onnxtxt", folder);
    make_folder(folder);
    check(lnr_graph_save(test->graph, model));
    free(model);
    if (run->fed) {
        save_tensors(folder, "inputs", &run->fed->inputs);
        save_tensors(folder, "expected", &run->fed->expected);
        save_tensors(folder, "found", &run->found);
    }
    return folder;
}

// Consumes the message.
static void note_failure(trial *test, const attempt *run, char *message) {
    failure noted = {
        .message = message,
        .algorithm = duplicate(run->algorithm),
        .sizes = run->shaped && *run->shaped->sizes ? duplicate(run->shaped->sizes) : NULL,
        .folder = test->given->output ? save_failure(test, run) : NULL,
        .kernels = run->fed ? list_kernels(run) : NULL,
    };
    outcome *result = &test->result;
    result->failures = grow(result->failures, result->failure_count, sizeof *result->failures);
    result->failures[result->failure_count++] = noted;
}

// Runs --------------------------------------------------------------------------------------------

static bool have_same_shape(const lnr_tensor *a, const lnr_tensor *b) {
    bool same = a && b && lnr_tensor_rank(a) == lnr_tensor_rank(b);
    for (int axis = 0; same && axis < lnr_tensor_rank(a); axis++) {
        same = lnr_tensor_shape(a)[axis] == lnr_tensor_shape(b)[axis];
    }
    return same;
}

// Keeps the tensors that fit already, since a recording holds only for the same memory.
static lnr_status *fit(const bindings *outputs, const bindings *expected, lnr_device *device) {
    lnr_status *status = NULL;
    for (size_t i = 0; !status && i < expected->count; i++) {
        lnr_binding *output = &outputs->items[i];
        const lnr_tensor *like = expected->items[i].tensor;
        if (have_same_shape(output->tensor, like)) {
            continue;
        }
        lnr_tensor_free(output->tensor);
        *output = (lnr_binding){expected->items[i].name};
        if (like) {
            status = lnr_tensor_create_on(device, lnr_tensor_dtype(like), lnr_tensor_rank(like),
                                          lnr_tensor_shape(like), &output->tensor);
        }
    }
    return status;
}

static lnr_status *copy_all(const bindings *to, const bindings *from) {
    lnr_status *status = NULL;
    for (size_t i = 0; !status && i < to->count; i++) {
        status = lnr_tensor_copy(to->items[i].tensor, from->items[i].tensor);
    }
    return status;
}

static lnr_status *run_once(const attempt *run) {
    return lnr_session_run(run->session, run->fed->inputs.items, run->fed->inputs.count,
                           run->placed.items, run->placed.count);
}

// Each of the next three gives NULL, or says what went wrong.
static char *check_refusal(const attempt *run) {
    lnr_status *status = run_once(run);
    if (status && lnr_status_code(status) != LNR_DEVICE_FAILED) {
        lnr_status_free(status);
        return NULL;
    }
    return status ? explain(status) : duplicate("it succeeds on data that the reference refuses");
}

static char *check_outputs(trial *test, const attempt *run) {
    for (size_t i = 0; i < run->found.count; i++) {
        poison(run->found.items[i].tensor);
    }
    lnr_status *status = copy_all(&run->placed, &run->found);
    status = status ? status : run_once(run);
    status = status ? status : copy_all(&run->found, &run->placed);
    char *message = explain(status);
    for (size_t i = 0; !message && i < run->found.count; i++) {
        message = compare(test->tested, &run->found.items[i], run->fed->expected.items[i].tensor,
                          &test->result.worst);
    }
    return message;
}

static char *check_round(trial *test, const attempt *run) {
    check(fit(&run->found, &run->fed->expected, NULL));
    lnr_status *status = fit(&run->placed, &run->fed->expected, test->given->device);
    return status                        ? explain(status)
           : test->tested->source->fails ? check_refusal(run)
                                         : check_outputs(test, run);
}

static bool passes_series(trial *test, attempt run) {
    run.found = bindings_create(lnr_session_output_count(run.session));
    run.placed = bindings_create(run.found.count);
    char *message = NULL;
    int rounds = test->given->once ? 1 : ROUNDS;
    for (int round = 0; !message && round < rounds; round++) {
        run.fed = &run.shaped->rounds[round];
        char *fault = check_round(test, &run);
        if (fault) {
            append(&message, "run %d of %d: %s", round + 1, rounds, fault);
            free(fault);
        }
    }
    if (message) {
        note_failure(test, &run, message);
    }
    bindings_free(&run.placed);
    bindings_free(&run.found);
    return !message;
}

// Has no session if that failed.
static attempt start_attempt(trial *test, const char *algorithm) {
    lnr_options *options = session_options(test->given);
    check(lnr_options_set(options, "optimize", test->tested->optimize));
    check(lnr_options_set(options, "device.testing", "on"));
    check(lnr_options_set(options, "algorithm", algorithm ? algorithm : ""));
    attempt run = {algorithm};
    char *message = explain(lnr_session_create(test->graph, options, &run.session));
    lnr_options_free(options);
    if (message) {
        note_failure(test, &run, message);
    }
    return run;
}

static void try_defaults(trial *test, attempt run) {
    bool passes = true;
    for (size_t i = 0; i < test->data.count; i++) {
        run.shaped = &test->data.items[i];
        passes = passes && passes_series(test, run);
        attempt probe = {.session = run.session, .fed = &run.shaped->rounds[0]};
        note_kernels(test, &probe, &test->offered[i]);
    }
}

static void try_algorithm(trial *test, const char *algorithm) {
    attempt run = start_attempt(test, algorithm);
    bool passes = run.session != NULL;
    for (size_t i = 0; passes && i < test->data.count; i++) {
        run.shaped = &test->data.items[i];
        passes = !words_have(&test->offered[i], algorithm) || passes_series(test, run);
    }
    lnr_session_free(run.session);
}

static void try_all(trial *test, attempt run) {
    test->data = samples_create(test->tested, test->graph, test->given->seed);
    test->offered = allocate(test->data.count, sizeof *test->offered);
    try_defaults(test, run);

    words tried = {0};
    for (size_t i = 0; i < test->data.count; i++) {
        for (size_t j = 0; j < test->offered[i].count; j++) {
            words_include(&tried, test->offered[i].items[j]);
        }
    }
    for (size_t i = 0; i < tried.count; i++) {
        try_algorithm(test, tried.items[i]);
    }

    words_free(&tried);
    for (size_t i = 0; i < test->data.count; i++) {
        words_free(&test->offered[i]);
    }
    free(test->offered);
    samples_free(&test->data);
}

outcome trial_run(const arguments *given, const variant *tested) {
    trial test = {given, tested, data_graph(tested, given->seed), .result = {tested}};
    attempt run = start_attempt(&test, NULL);
    if (run.session) {
        note_claims(&test, run.session);
    } else {
        // There are no steps to blame, so the nodes stand in for them.
        const lnr_node *node = lnr_graph_first_node(test.graph);
        for (; node; node = lnr_node_next(node)) {
            note_claim(&test.result, lnr_node_operator(node), NULL);
        }
    }
    if (run.session && test.result.is_claimed) {
        try_all(&test, run);
    }
    lnr_session_free(run.session);
    lnr_graph_free(test.graph);
    return test.result;
}

void outcome_free(outcome *result) {
    for (size_t i = 0; i < result->claim_count; i++) {
        free(result->claims[i].name);
        free(result->claims[i].reason);
        words_free(&result->claims[i].algorithms);
    }
    for (size_t i = 0; i < result->failure_count; i++) {
        failure *each = &result->failures[i];
        free(each->message);
        free(each->algorithm);
        free(each->sizes);
        free(each->kernels);
        free(each->folder);
    }
    free(result->claims);
    free(result->failures);
}
