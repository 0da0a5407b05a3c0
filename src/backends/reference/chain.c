// The reference kernel for chains, which hands each step to its operator's own kernel.

#include "ops/chain.h"

#include "backends/reference/families.h"
#include "backends/reference/reference.h"
#include "backends/reference/walk.h"

// The positions that are taken at once.
enum { BLOCK = 32 };

// One value's elements at those positions.
typedef struct block {
    lnr_view view;
    int64_t room[BLOCK];
} block;

static void start_block(block *value, lnr_dtype dtype, int64_t count) {
    value->view = (lnr_view){value->room, dtype, 1, {count}, {1}};
}

static void read_input(const lnr_call *call, int index, int64_t first, block *value) {
    const lnr_view *input = call->inputs[index];
    int64_t size = (int64_t)lnr_dtype_size(input->dtype);
    lnr_walk walk = lnr_walk_from(lnr_view_broadcast(input, call->outputs[0]), first);
    for (int64_t i = 0; i < value->view.shape[0]; i++) {
        memcpy((char *)value->room + i * size,
               (const char *)input->data + lnr_walk_next(&walk) * size, (size_t)size);
    }
}

static lnr_status *run_step(const lnr_chain_step *step, const block *values, const block *result) {
    lnr_attribute attributes[LNR_CHAIN_SETTINGS];
    lnr_value output = {.type = {step->dtype}};
    lnr_value *outputs[] = {&output};
    lnr_node node = lnr_chain_step_node(step, attributes, outputs);
    const lnr_view *inputs[LNR_CHAIN_INPUTS] = {0};
    for (int i = 0; i < step->operand_count; i++) {
        inputs[i] = step->operands[i] == LNR_CHAIN_ABSENT ? NULL : &values[step->operands[i]].view;
    }
    const lnr_kernel *kernel = lnr_backend_find(&lnr_reference_backend, &node);
    return kernel->run(&(lnr_call){&lnr_reference_backend, kernel, &node, .inputs = inputs,
                                   .outputs = (const lnr_view *[]){&result->view}});
}

static lnr_status *run_chain(const lnr_call *call) {
    lnr_chain chain;
    lnr_chain_read(call->node, &chain);
    const lnr_view *output = call->outputs[0];
    int64_t total = lnr_view_count(output), size = (int64_t)lnr_dtype_size(output->dtype);
    int last = chain.input_count + chain.step_count - 1;
    block values[LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS];
    for (int64_t first = 0; first < total; first += BLOCK) {
        int64_t count = lnr_min(BLOCK, total - first);
        for (int v = 0; v <= last; v++) {
            start_block(&values[v], lnr_chain_type_of(&chain, v), count);
            if (v < chain.input_count) {
                read_input(call, v, first, &values[v]);
            } else {
                LNR_TRY(run_step(&chain.steps[v - chain.input_count], values, &values[v]));
            }
        }
        memcpy((char *)output->data + first * size, values[last].room, (size_t)(count * size));
    }
    return NULL;
}

const lnr_kernel lnr_reference_chain_kernels[] = {
    {"lanner.Chain", LNR_CHAIN_TYPES, run_chain},
    {0},
};
