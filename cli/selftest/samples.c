// Seeded inputs of a variant, with the outputs that the reference back end computes from them.

#include "samples.h"

#include <stdlib.h>

#include "../fail.h"

static lnr_session *create_reference(const variant *tested, const lnr_graph *graph) {
    lnr_options *options = NULL;
    check(lnr_options_create(&options));
    check(lnr_options_set(options, "device", "reference"));
    check(lnr_options_set(options, "optimize", "none"));
    lnr_session *session = NULL;
    check_case(tested, lnr_session_create(graph, options, &session));
    lnr_options_free(options);
    return session;
}

bindings bindings_create(size_t count) {
    return (bindings){allocate(count, sizeof(lnr_binding)), count};
}

static sample create_sample(const variant *tested, lnr_session *reference, const char *sizes,
                            uint64_t seed) {
    bindings inputs = bindings_create(lnr_session_input_count(reference));
    for (size_t i = 0; i < inputs.count; i++) {
        const lnr_port *port = lnr_session_input(reference, i);
        inputs.items[i] = (lnr_binding){lnr_port_name(port), data_input(tested, port, sizes, seed)};
    }
    bindings outputs = bindings_create(lnr_session_output_count(reference));
    for (size_t i = 0; i < outputs.count; i++) {
        outputs.items[i].name = lnr_port_name(lnr_session_output(reference, i));
    }
    lnr_status *status =
        lnr_session_run(reference, inputs.items, inputs.count, outputs.items, outputs.count);
    if (!tested->source->fails) {
        check_case(tested, status);
    } else if (!status) {
        fail("case %s is faulty: the reference does not fail on it", tested->name);
    }
    lnr_status_free(status);
    return (sample){inputs, outputs};
}

samples samples_create(const variant *tested, const lnr_graph *graph, uint64_t seed) {
    samples all = {.sizes = words_split(tested->sizes, '|'), create_reference(tested, graph)};
    all.count = all.sizes.count ? all.sizes.count : 1;
    all.items = allocate(all.count, sizeof *all.items);
    for (size_t i = 0; i < all.count; i++) {
        series *each = &all.items[i];
        each->sizes = all.sizes.count ? all.sizes.items[i] : "";
        for (size_t round = 0; round < ROUNDS; round++) {
            each->rounds[round] = create_sample(tested, all.reference, each->sizes, ++seed);
        }
    }
    return all;
}

void bindings_free(bindings *all) {
    for (size_t i = 0; i < all->count; i++) {
        lnr_tensor_free(all->items[i].tensor);
    }
    free(all->items);
}

void samples_free(samples *all) {
    for (size_t i = 0; i < all->count; i++) {
        for (size_t round = 0; round < ROUNDS; round++) {
            bindings_free(&all->items[i].rounds[round].inputs);
            bindings_free(&all->items[i].rounds[round].expected);
        }
    }
    free(all->items);
    words_free(&all->sizes);
    lnr_session_free(all->reference);
}
