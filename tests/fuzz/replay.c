// Gives files to a fuzz target, each as it is and then with seeded mutations. It needs no
// libFuzzer, so every build has it.
//
//     fuzz_replay TARGET MUTATIONS FILE...

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"

enum { SLACK = 4096 };

// From a block of the exact size, so that AddressSanitizer sees a read past its end.
static bool attempt(const fuzz_target *target, const uint8_t *data, size_t size) {
    uint8_t *copy = malloc(size ? size : 1);
    bool is_taken = fuzz_attempt(target, (lnr_bytes){memcpy(copy, data, size), size});
    free(copy);
    return is_taken;
}

static size_t mutate(const fuzz_target *target, uint8_t *data, size_t size, size_t capacity,
                     uint64_t *seed) {
    size_t mutated = fuzz_draw(seed, 4) == 0 ? 0
                     : target->is_protobuf   ? fuzz_mutate_message(data, size, capacity, seed)
                                             : fuzz_mutate_number(data, size, capacity, seed);
    if (!mutated && size) {
        data[fuzz_draw(seed, size)] ^= (uint8_t)(1 << fuzz_draw(seed, 8));
    }
    return mutated ? mutated : size;
}

int main(int count, char **words) {
    const fuzz_target *target = fuzz_find(count > 2 ? words[1] : NULL);
    long mutations = strtol(words[2], NULL, 10), taken = 0, mutants_taken = 0;
    for (int i = 3; i < count; i++) {
        lnr_bytes file;
        lnr_status *status = lnr_file_map(words[i], &file);
        if (status) {
            fprintf(stderr, "%s\n", lnr_status_message(status));
            return 2;
        }
        fprintf(stderr, "%s\n", words[i]);
        taken += attempt(target, file.data, file.size);
        uint8_t *mutant = malloc(file.size + SLACK);
        uint64_t seed = file.size;
        for (long round = 0; round < mutations; round++) {
            size_t size = file.size;
            memcpy(mutant, file.data, size);
            for (uint64_t edits = 1 + fuzz_draw(&seed, 2); edits--;) {
                size = mutate(target, mutant, size, file.size + SLACK, &seed);
            }
            mutants_taken += attempt(target, mutant, size);
        }
        free(mutant);
        lnr_file_unmap(file);
    }
    printf("%ld %ld\n", taken, mutants_taken);
    return 0;
}
