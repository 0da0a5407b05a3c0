// Runs a session on inputs that are made up from a seed.

#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "ir/graph.h"

enum { MOST_PORTS = 64, MOST_STEPS = 300, MOST_ELEMENTS = 1 << 14 };

uint64_t fuzz_draw(uint64_t *seed, uint64_t choices) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % choices;
}

static lnr_status *make_input(const lnr_port *port, uint64_t *seed, lnr_tensor **tensor) {
    lnr_view view = {.dtype = port->dtype, .rank = port->rank < 0 ? 2 : port->rank};
    int64_t free_size = (int64_t)fuzz_draw(seed, 5);
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = port->rank < 0 || port->sizes[axis] < 0 ? free_size : port->sizes[axis];
    }
    if (lnr_dtype_in(port->dtype, LNR_CONTAINERS)) {
        view.shape[0] = 0;
    } else if (!lnr_view_fits(&view) || lnr_view_count(&view) > MOST_ELEMENTS) {
        return lnr_fail(LNR_UNSUPPORTED, "the input is too large to be worth fuzzing");
    }
    LNR_TRY(lnr_tensor_create(view.dtype, view.rank, view.shape, tensor));
    for (size_t i = 0; i < lnr_tensor_count(*tensor); i++) {
        double value = (double)fuzz_draw(seed, 8) / 4;
        lnr_tensor_set(*tensor, i, fuzz_draw(seed, 64) ? value : -1000 * value);
    }
    return NULL;
}

static bool has_run_enough(void *steps) {
    return ++*(int *)steps > MOST_STEPS;
}

static void digest_tensor(const lnr_tensor *tensor, uint64_t *digest) {
    const uint8_t *bytes = lnr_tensor_data(tensor);
    bool is_plain = !lnr_dtype_in(tensor->view.dtype, LNR_INDIRECT);
    for (int64_t i = is_plain ? lnr_min(lnr_view_bytes(&tensor->view), MOST_ELEMENTS) : 0; i--;) {
        *digest = (*digest ^ bytes[i]) * 0x100000001b3;
    }
}

lnr_status *fuzz_run(lnr_session *session, uint64_t seed, uint64_t *digest) {
    lnr_binding inputs[MOST_PORTS] = {0}, outputs[MOST_PORTS] = {0};
    size_t input_count = 0, output_count = 0;
    lnr_status *status = NULL;
    const lnr_port *port;
    for (size_t i = 0; !status && i < MOST_PORTS && (port = lnr_session_input(session, i)); i++) {
        if (!lnr_port_has_default(port)) {
            inputs[input_count].name = lnr_port_name(port);
            status = make_input(port, &seed, &inputs[input_count++].tensor);
        }
    }
    while (output_count < MOST_PORTS && (port = lnr_session_output(session, output_count))) {
        outputs[output_count++].name = lnr_port_name(port);
    }
    lnr_run_options options = {sizeof options, .should_stop = has_run_enough, .context = &(int){0}};
    if (!status) {
        status =
            lnr_session_run_with(session, &options, inputs, input_count, outputs, output_count);
    }
    for (size_t i = 0; i < MOST_PORTS; i++) {
        if (outputs[i].tensor) {
            digest_tensor(outputs[i].tensor, digest);
        }
        lnr_tensor_free(inputs[i].tensor);
        lnr_tensor_free(outputs[i].tensor);
    }
    return status;
}
