// What plug-ins over a vendor's library have in common: claiming nodes, collapsing shapes, and the
// places of operands and workspace.

#ifndef PLUGINS_COMMON_H
#define PLUGINS_COMMON_H

#include <lanner/backend.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        lnr_status *tried = (call);                                                                \
        if (tried) {                                                                               \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static inline const lnr_attribute *attribute(const lnr_task *task, const char *name) {
    return task->engine->attribute(task, name);
}

// The node's "axis", counted from the front of its first input.
static inline int axis_of(const lnr_task *task) {
    int64_t axis = attribute(task, "axis")->integer;
    return (int)(axis < 0 ? axis + task->inputs[0]->rank : axis);
}

// Claiming ----------------------------------------------------------------------------------------
//
// Each gives NULL, or why the node is left to the CPU.

// Refuses an input of another type than `dtype`, and any output but the first.
const char *refuse_other_types(const lnr_task *task, lnr_dtype dtype);

// Refuses an operand whose rank is unknown or above `most`.
const char *refuse_rank(const lnr_task *task, int most);

// Refuses a pool that a library's plain windows cannot express.
const char *refuse_odd_pool(const lnr_task *task);

// Shapes ------------------------------------------------------------------------------------------

enum { MOST_AXES = 12 };

typedef struct shape {
    int rank;
    int64_t sizes[MOST_AXES];
} shape;

#define SHAPE(...) ((shape){sizeof (int64_t[]){__VA_ARGS__} / sizeof(int64_t), {__VA_ARGS__}})

// The product of the sizes from axis `first` up to `end`.
int64_t span(const lnr_operand *operand, int first, int end);
int64_t count_of(shape whole);

shape shape_of(const lnr_operand *operand);

// With axes of size 1 in front, until it has `rank` of them.
shape align(shape whole, int rank);

// As three axes: what comes before `first`, what lies from there up to `end`, and the rest.
shape cut(shape whole, int first, int end);

// Gives shapes that all broadcast to the first one rank, which is the least that says the same.
void collapse(shape *all, int count);

// The same windows, with just the padding at the end that the last one reaches. That also covers
// `ceil_mode`.
lnr_window_axis trim_padding(lnr_window_axis axis);

// Places ------------------------------------------------------------------------------------------

typedef enum place_kind { NOWHERE, IN_SCRATCH, IN_INPUT, IN_OUTPUT, IN_STORE } place_kind;

// Where something will be. Only `run` knows the addresses.
typedef struct place {
    place_kind kind;
    int input;
    lnr_memory memory; // Unless it is in the store, only an offset.
} place;

#define INPUT(index) ((place){IN_INPUT, index})
#define OUTPUT ((place){IN_OUTPUT})

// During `resize`: sets part of the task's scratch memory aside.
place reserve_bytes(lnr_task *task, int64_t size);

// For a library whose buffers are addresses.
static inline void *address_of(lnr_memory memory) {
    return (char *)memory.buffer + memory.offset;
}

// During `run`. NOWHERE is NULL.
void *locate(const lnr_task *task, place where);

#endif
