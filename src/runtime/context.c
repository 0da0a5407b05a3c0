// Makes contexts, lends them to runs, and sizes their memory.

#include "runtime/context.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "base/recycle.h"
#include "runtime/offload.h"

// The arena is given back once this many runs in a row have needed under a quarter of it.
enum { PATIENCE = 16, SMALLEST_WORTH_SHRINKING = 4 << 20 };

// A context is freed once it has sat out this many runs, or at most twice as many.
enum { LONGEST_REST = 256 };

static void free_memory(lnr_context *context) {
    lnr_block_free(context->memory, (size_t)context->capacity);
    context->memory = NULL;
    context->capacity = 0;
}

static void destroy(lnr_context *context) {
    if (!context) {
        return;
    }
    for (int i = 0; context->cells && i < context->program->slot_count; i++) {
        lnr_free(context->cells[i].buffer);
    }
    if (lnr_queue_is_live(&context->queue)) {
        lnr_offload_forget(context);
        lnr_queue_release(&context->queue);
    }
    free_memory(context);
    lnr_arena_release(&context->tables);
    lnr_free(context);
}

static const lnr_view **views_of(lnr_context *context, const int *slots, int count) {
    const lnr_view **views = LNR_ARENA_NEW(&context->tables, const lnr_view *, (size_t)count);
    for (int i = 0; views && i < count; i++) {
        views[i] = slots[i] == LNR_NO_SLOT ? NULL : &context->cells[slots[i]].view;
    }
    return views;
}

static void fill(lnr_context *context) {
    const lnr_program *program = context->program;
    for (int i = 0; i < program->slot_count; i++) {
        context->cells[i].home = i;
        if (program->slots[i].kind == LNR_SLOT_CONSTANT) {
            context->cells[i].view = program->slots[i].value->constant->view;
            context->cells[i].memory = program->slots[i].memory;
        }
    }
    for (int i = 0; i < program->step_count; i++) {
        const lnr_step *step = &program->steps[i];
        size_t plan_size = step->kernel ? step->kernel->plan_size : 0;
        context->stages[i].context = context;
        context->stages[i].call = (lnr_call){
            .node = step->node,
            .made = context->made,
            .prepared = step->prepared,
            .plan = lnr_arena_allocate(&context->tables, 1, plan_size),
            .inputs = views_of(context, step->inputs, step->input_width),
            .outputs = views_of(context, step->outputs, step->output_width),
        };
    }
}

static lnr_status *create(const lnr_program *program, lnr_context **created) {
    lnr_context *context = lnr_allocate_zeroed(1, sizeof *context);
    if (!context) {
        return lnr_out_of_memory();
    }
    lnr_arena *tables = &context->tables;
    size_t widest = (size_t)program->widest;
    context->program = program;
    context->cells = LNR_ARENA_NEW(tables, lnr_cell, (size_t)program->slot_count);
    context->stages = LNR_ARENA_NEW(tables, lnr_stage, (size_t)program->step_count);
    context->symbols =
        LNR_ARENA_NEW(tables, int64_t, (size_t)program->graph->input_count *LNR_MAX_RANK);
    context->input_types = LNR_ARENA_NEW(tables, lnr_type, widest);
    context->output_types = LNR_ARENA_NEW(tables, lnr_type, widest);
    context->input_pointers = LNR_ARENA_NEW(tables, const lnr_type *, widest);
    context->made = LNR_ARENA_NEW(tables, lnr_tensor *, widest);
    context->planner.gaps = LNR_ARENA_NEW(tables, lnr_extent, (size_t)program->slot_count + 1);
    if (program->uses_device) {
        context->queue = (lnr_queue){
            program->target->device,
            {LNR_ARENA_NEW(tables, lnr_extent, (size_t)program->slot_count + 1)},
            LNR_ARENA_NEW(tables, lnr_arrival, (size_t)program->step_count),
        };
    }
    if (!tables->exhausted) {
        fill(context);
    }
    if (tables->exhausted) {
        destroy(context);
        return lnr_out_of_memory();
    }
    *created = context;
    return NULL;
}

lnr_status *lnr_context_borrow(lnr_context_list *list, const lnr_program *program,
                               lnr_context **context) {
    for (size_t i = 0; i < LNR_COUNT(list->idle); i++) {
        if (atomic_load_explicit(&list->idle[i], memory_order_relaxed) &&
            (*context = atomic_exchange(&list->idle[i], NULL))) {
            return NULL;
        }
    }
    return create(program, context);
}

static void shrink_if_idle(lnr_context *context) {
    lnr_queue *queue = &context->queue;
    int64_t capacity = context->capacity + queue->arena.size;
    bool idle = capacity >= SMALLEST_WORTH_SHRINKING &&
                context->planner.peak < capacity / 4 - queue->planner.peak;
    context->idle_runs = idle ? context->idle_runs + 1 : 0;
    if (context->idle_runs == PATIENCE) {
        if (lnr_queue_is_live(queue)) {
            lnr_queue_shrink(queue);
        }
        free_memory(context);
        lnr_recycled_flush();
        context->resized = 0;
    }
}

static void put_back(lnr_context_list *list, size_t first, lnr_context *context) {
    for (size_t i = first; i < LNR_COUNT(list->idle); i++) {
        if (atomic_compare_exchange_strong(&list->idle[i], &(lnr_context *){NULL}, context)) {
            return;
        }
    }
    destroy(context);
}

void lnr_context_list_turn(lnr_context_list *list) {
    unsigned turn = atomic_fetch_add_explicit(&list->turns, 1, memory_order_relaxed) + 1;
    for (size_t i = 0; turn % LONGEST_REST == 0 && i < LNR_COUNT(list->idle); i++) {
        lnr_context *context = atomic_exchange(&list->idle[i], NULL);
        if (context && (int)(turn - context->last_turn) >= LONGEST_REST) {
            destroy(context);
            lnr_recycled_flush();
        } else if (context) {
            put_back(list, i, context);
        }
    }
}

void lnr_context_return(lnr_context_list *list, lnr_context *context) {
    shrink_if_idle(context);
    context->last_turn = atomic_load_explicit(&list->turns, memory_order_relaxed);
    put_back(list, 0, context);
    lnr_context_list_turn(list);
}

void lnr_context_list_release(lnr_context_list *list) {
    for (size_t i = 0; i < LNR_COUNT(list->idle); i++) {
        destroy(atomic_exchange(&list->idle[i], NULL));
    }
}

lnr_status *lnr_context_reserve(lnr_context *context, bool keep) {
    int64_t needed = context->planner.peak;
    if (context->memory && needed <= context->capacity) {
        return NULL;
    }
    // Shapes that keep growing, as a decoder's do, must not move the arena on every call.
    int64_t capacity = lnr_max(needed, context->capacity + context->capacity / 2);
    if (!keep) {
        free_memory(context);
    }
    char *memory = lnr_block_allocate((size_t)capacity);
    if (!memory && capacity > needed) {
        memory = lnr_block_allocate((size_t)(capacity = needed));
    }
    if (!memory) {
        return lnr_fail(LNR_OUT_OF_MEMORY,
                        "out of memory: these inputs need %" PRId64 " bytes to work in", needed);
    }
    if (context->memory) {
        memcpy(memory, context->memory, (size_t)context->capacity);
    }
    free_memory(context);
    context->memory = memory;
    context->capacity = capacity;
    return NULL;
}

lnr_status *lnr_cell_reserve(lnr_cell *cell) {
    int64_t size = lnr_view_bytes(&cell->view);
    if (!cell->buffer || size > cell->buffer_size) {
        lnr_free(cell->buffer);
        cell->buffer = lnr_allocate_zeroed((size_t)size, 1);
        cell->buffer_size = size;
    }
    return cell->buffer ? NULL : lnr_out_of_memory();
}
