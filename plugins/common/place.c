// Lays out a kernel's scratch memory at `resize`, and finds addresses at `run`.

#include "common.h"

enum { ALIGNMENT = 256 };

place reserve_bytes(lnr_task *task, int64_t size) {
    place reserved = {IN_SCRATCH, .memory.offset = task->scratch_size};
    task->scratch_size += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return reserved;
}

void *locate(const lnr_task *task, place where) {
    switch (where.kind) {
    case IN_INPUT:
        return (char *)address_of(task->inputs[where.input]->memory) + where.memory.offset;
    case IN_OUTPUT:
        return (char *)address_of(task->outputs[0]->memory) + where.memory.offset;
    case IN_SCRATCH:
        return (char *)address_of(task->scratch) + where.memory.offset;
    case IN_STORE:
        return address_of(where.memory);
    default:
        return NULL;
    }
}
