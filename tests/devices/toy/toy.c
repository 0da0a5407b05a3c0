// The toy plug-in's devices, memory and streams.

#include "toy.h"

#include <stdlib.h>
#include <string.h>

#ifndef TOY_VERSION
#define TOY_VERSION LNR_PLUGIN_VERSION
#endif

typedef struct buffer {
    char *bytes;
    int64_t size;
} buffer;

typedef struct work_list {
    toy_work *items;
    size_t count;
} work_list;

typedef struct stream {
    work_list waiting, *recording;
} stream;

toy_state toy;
const lnr_engine *toy_engine;

lnr_status *toy_call(char letter) {
    toy.log[toy.log_length++ % (int64_t)sizeof toy.log] = letter;
    bool fails = toy.countdown > 0 && letter != 'F' && --toy.countdown == 0;
    return fails ? toy_engine->fail(LNR_DEVICE_FAILED, "the toy broke at %c", letter) : NULL;
}

// Devices and memory ------------------------------------------------------------------------------

static lnr_status *list(int *count) {
    *count = 2;
    return NULL;
}

static void describe(int index, lnr_device_info *info) {
    const char *driver = getenv("TOY_DRIVER");
    *info =
        (lnr_device_info){index ? "Second toy" : "First toy", driver ? driver : "1", 1 << 30, true};
}

static lnr_status *open_device(int index, void **device) {
    static char devices[2];
    *device = &devices[index];
    return NULL;
}

static lnr_status *allocate(void *device, int64_t size, void **allocated) {
    (void)device;
    lnr_status *status = toy_call('A');
    if (status || (toy.capacity && toy.held + size > toy.capacity)) {
        return status ? status : toy_engine->fail(LNR_OUT_OF_MEMORY, "the toy is full");
    }
    buffer *made = malloc(sizeof *made);
    *made = (buffer){memset(malloc((size_t)size), 0xff, (size_t)size), size};
    toy.held += size;
    toy.lives++;
    *allocated = made;
    return NULL;
}

static void free_buffer(void *device, void *allocated) {
    (void)device;
    toy_call('F');
    buffer *made = allocated;
    toy.held -= made->size;
    toy.lives--;
    free(made->bytes);
    free(made);
}

static lnr_status *allocate_pinned(void *device, int64_t size, void **memory) {
    (void)device;
    lnr_status *status = toy_call('P');
    *memory = status ? NULL : malloc((size_t)size);
    toy.lives += !status;
    return status;
}

static void free_pinned(void *device, void *memory) {
    (void)device;
    toy.lives--;
    free(memory);
}

toy_array toy_array_of(const lnr_operand *operand) {
    const buffer *home = operand->memory.buffer;
    toy_array array = {NULL, operand->rank,
                       operand->dtype == LNR_INT64     ? 8
                       : operand->dtype == LNR_FLOAT32 ? 4
                                                       : 1};
    int64_t first = operand->memory.offset, last = first;
    bool is_empty = false;
    for (int axis = 0; axis < operand->rank; axis++) {
        array.shape[axis] = operand->shape[axis];
        array.strides[axis] = operand->strides[axis];
        int64_t reach = (array.shape[axis] - 1) * array.strides[axis] * array.size;
        *(reach < 0 ? &first : &last) += reach;
        is_empty |= array.shape[axis] == 0;
    }
    if (home && (is_empty || (first >= 0 && last + array.size <= home->size))) {
        array.elements = home->bytes + operand->memory.offset;
    }
    return array;
}

// Streams -----------------------------------------------------------------------------------------

static lnr_status *create_stream(void *device, void **created) {
    (void)device;
    *created = calloc(1, sizeof(stream));
    toy.lives++;
    return NULL;
}

static void free_stream(void *created) {
    free(((stream *)created)->waiting.items);
    free(created);
    toy.lives--;
}

lnr_status *toy_enqueue(void *created, toy_work work) {
    stream *own = created;
    if (!work.a.elements || !work.y.elements) {
        return toy_engine->fail(LNR_DEVICE_FAILED, "an operand lies outside its buffer");
    }
    work_list *works = own->recording ? own->recording : &own->waiting;
    toy_work *longer = realloc(works->items, (works->count + 1) * sizeof work);
    if (!longer) {
        return toy_engine->fail(LNR_OUT_OF_MEMORY, "out of memory");
    }
    works->items = longer;
    works->items[works->count++] = work;
    return NULL;
}

static void copy_bytes(const toy_work *work) {
    memcpy(work->y.elements, work->a.elements, (size_t)work->y.size);
}

static char *bytes_at(lnr_memory memory, int64_t size) {
    return toy_array_of(&(lnr_operand){LNR_UINT8, 1, &size, &(int64_t){1}, .memory = memory})
        .elements;
}

static lnr_status *enqueue_copy(void *own, char letter, void *to, const void *from, int64_t size) {
    lnr_status *status = toy_call(letter);
    if (status || ((stream *)own)->recording || size <= 0) {
        return status ? status : toy_engine->fail(LNR_DEVICE_FAILED, "that copy is not allowed");
    }
    return toy_enqueue(own, (toy_work){copy_bytes, {(char *)from}, .y = {to, .size = size}});
}

static lnr_status *upload(void *own, lnr_memory to, const void *from, int64_t size) {
    return enqueue_copy(own, 'U', bytes_at(to, size), from, size);
}

static lnr_status *download(void *own, void *to, lnr_memory from, int64_t size) {
    return enqueue_copy(own, 'D', to, bytes_at(from, size), size);
}

static lnr_status *copy(void *own, lnr_memory to, lnr_memory from, int64_t size) {
    return enqueue_copy(own, 'C', bytes_at(to, size), bytes_at(from, size), size);
}

static lnr_status *wait_for(void *own) {
    work_list *works = &((stream *)own)->waiting;
    for (size_t i = 0; i < works->count; i++) {
        works->items[i].perform(&works->items[i]);
    }
    works->count = 0;
    return toy_call('W');
}

static lnr_status *begin_recording(void *own) {
    lnr_status *status = toy_call('B');
    ((stream *)own)->recording = status ? NULL : calloc(1, sizeof(work_list));
    return status;
}

static lnr_status *end_recording(void *own, void **recording) {
    *recording = ((stream *)own)->recording;
    ((stream *)own)->recording = NULL;
    toy.lives++;
    return NULL;
}

static lnr_status *replay(void *own, void *recording) {
    const work_list *works = recording;
    lnr_status *status = toy_call('R');
    for (size_t i = 0; !status && i < works->count; i++) {
        status = toy_enqueue(own, works->items[i]);
    }
    return status;
}

static void free_recording(void *own, void *recording) {
    (void)own;
    free(((work_list *)recording)->items);
    free(recording);
    toy.lives--;
}

const lnr_plugin *lnr_plugin_entry(const lnr_engine *engine) {
    static const lnr_device_kernel *const families[] = {toy_kernels, NULL};
    static const lnr_plugin plugin = {
        TOY_VERSION,     "toy",       "ToyExecutionProvider",
        families,        list,        describe,
        open_device,     allocate,    free_buffer,
        create_stream,   free_stream, upload,
        download,        copy,        wait_for,
        allocate_pinned, free_pinned, begin_recording,
        end_recording,   replay,      free_recording,
    };
    toy_engine = engine;
    return &plugin;
}
