// libFuzzer's entry points, for the target that LANNER_FUZZ names.

#include <stdlib.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned first_seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static const fuzz_target *target;

int LLVMFuzzerInitialize(const int *count, char ***words) {
    (void)count;
    (void)words;
    target = fuzz_find(getenv("LANNER_FUZZ"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_attempt(target, (lnr_bytes){data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned first_seed) {
    uint64_t seed = first_seed;
    size_t mutated = fuzz_draw(&seed, target->is_protobuf ? 4 : 2) == 0 ? 0
                     : target->is_protobuf ? fuzz_mutate_message(data, size, capacity, &seed)
                                           : fuzz_mutate_number(data, size, capacity, &seed);
    return mutated ? mutated : LLVMFuzzerMutate(data, size, capacity);
}
