// Reads or writes runs of elements at indices.

#include "fault.h"
#include "gather.h"
#include "units.cl"

// The run of the data that a tuple of indices selects, or -1 if one of them is out of range.
FUNCTION int selected_run(const GLOBAL char *indices, GLOBAL int *fault, const gather_sizes *sizes,
                          int number) {
    int run = 0, tuple = 0;
    walk(sizes->runs, sizes->rank, number, &run, &tuple);
    for (int i = 0; i < sizes->depth; i++) {
        long index = sizes->has_long_indices ? ((const GLOBAL long *)indices)[tuple + i]
                                             : ((const GLOBAL int *)indices)[tuple + i];
        int size = sizes->indexed[i].size;
        if (index < -size || index >= size) {
            atomic_max(fault, FAULT_INDEX);
            return -1;
        }
        run += (int)(index < 0 ? index + size : index) * sizes->indexed[i].stride;
    }
    return run;
}

KERNEL(gather, MOVE_GROUP)
(BUFFER(data), BUFFER(indices), BUFFER(y), BUFFER(fault), gather_sizes sizes) {
    OPEN(const char, data);
    OPEN(const char, indices);
    OPEN(char, y);
    OPEN(int, fault);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i < sizes.count) {
        int number = i, within = take_remainder(&number, sizes.run);
        int run = selected_run(indices, fault, &sizes, number);
        store_unit(y, i, sizes.width,
                   run < 0 ? unit_of(0, 0)
                           : load_unit(data, run * sizes.run.value + within, sizes.width));
    }
}

// `claims` has an int for each run of `y`. In the first two rounds, a work-item stands for a run.
KERNEL(scatter, MOVE_GROUP)
(BUFFER(updates), BUFFER(indices), BUFFER(y), BUFFER(fault), BUFFER(claims), gather_sizes sizes) {
    OPEN(const char, updates);
    OPEN(const char, indices);
    OPEN(char, y);
    OPEN(int, fault);
    OPEN(int, claims);
    int i = GROUP_ID * MOVE_GROUP + LOCAL_ID;
    if (i >= sizes.count) {
        return;
    }
    int number = i, within = sizes.round == SCATTER_WRITE ? take_remainder(&number, sizes.run) : 0;
    int run = selected_run(indices, fault, &sizes, number);
    if (run < 0) {
        return;
    }
    if (sizes.round == SCATTER_CLEAR) {
        claims[run] = 0;
    } else if (sizes.round == SCATTER_CLAIM) {
        atomic_max(claims + run, number);
    } else if (claims[run] == number) {
        store_unit(y, run * sizes.run.value + within, sizes.width,
                   load_unit(updates, i, sizes.width));
    }
}
