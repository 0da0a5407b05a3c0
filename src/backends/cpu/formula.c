// Runs a formula tile by tile. A tile is a piece of one row of the result, or several whole rows.

#include "backends/cpu/formula.h"

#include "backends/cpu/move.h"

enum {
    ROOM = 16 << 10, // For all of a tile's buffers: half of the smallest level 1 cache.
    LONGEST_TILE = 2048,
    SHORT_ROW = 64, // Below this length, a row costs more to start than to compute.
    LONG_ROW = 512, // From this length, a row has tiles of its own.
    VALUES = LNR_CHAIN_INPUTS + LNR_CHAIN_STEPS,
};

_Static_assert(LNR_CHAIN_INPUTS < LNR_MAX_WALKED, "a result is walked with all of its inputs");

// Compiling ---------------------------------------------------------------------------------------

// A buffer is free again only after the last reader of its value, since a loop's operands and
// result may not overlap. The last instruction writes to the output, and needs none.
static void assign_buffers(lnr_formula *formula) {
    int last_reader[VALUES] = {0}, busy_until[LNR_CHAIN_STEPS];
    for (int s = 0; s < formula->instruction_count; s++) {
        for (int i = 0; i < formula->instructions[s].operand_count; i++) {
            last_reader[formula->instructions[s].operands[i]] = s;
        }
    }
    for (int s = 0; s < formula->instruction_count - 1; s++) {
        int buffer = 0;
        while (buffer < formula->buffer_count && busy_until[buffer] >= s) {
            buffer++;
        }
        formula->buffer_count += buffer == formula->buffer_count;
        formula->instructions[s].buffer = buffer;
        busy_until[buffer] = last_reader[formula->input_count + s];
    }
}

lnr_formula *lnr_formula_finish(lnr_arena *arena, int input_count,
                                const lnr_instruction *instructions, int count) {
    size_t size = (size_t)count * sizeof *instructions;
    lnr_formula *formula = lnr_arena_allocate(arena, 1, sizeof *formula + size);
    if (!formula) {
        return NULL;
    }
    *formula = (lnr_formula){.input_count = input_count, .instruction_count = count};
    memcpy(formula->instructions, instructions, size);
    for (const lnr_instruction *each = instructions; each < instructions + count; each++) {
        bool is_flat = each->form != LNR_BINARY_FORM && each->form != LNR_AFFINE_FORM;
        for (int i = 0; i < each->operand_count; i++) {
            unsigned bit = each->operands[i] < input_count ? 1U << each->operands[i] : 0;
            formula->read_inputs |= bit;
            formula->flat_inputs |= is_flat ? bit : 0;
        }
    }
    assign_buffers(formula);
    return formula;
}

// One tile ----------------------------------------------------------------------------------------

// An input that may have to be copied, so that a tile's elements follow one another.
typedef struct stage {
    char *buffer; // NULL if the input is read where it lies.
    int64_t size;
    const char *source; // Of what the buffer holds,
    int64_t count;      // and how many elements that is.
} stage;

typedef struct tile {
    const lnr_ukernels *ukernels;
    const lnr_narrow_ukernels *narrow;
    int64_t row, column, rows, columns;
    lnr_rows values[VALUES];
} tile;

static void copy_to_stage(stage *own, const char *first, int64_t down, int64_t across,
                          const tile *t) {
    bool rows_repeat = down == 0 && t->rows > 1;
    int64_t length = t->columns * own->size;
    for (int64_t row = 0; row < (rows_repeat ? 1 : t->rows); row++) {
        const char *from = first + row * down * own->size;
        if (across == 0) {
            lnr_fill(own->buffer + row * length, from, t->columns, own->size);
        } else {
            lnr_copy_row(own->buffer + row * length, 1, from, across, t->columns, own->size);
        }
    }
    if (rows_repeat) {
        lnr_repeat(own->buffer, t->rows * length, own->buffer, length);
    }
    own->source = first;
    own->count = t->rows * t->columns;
}

static lnr_rows fetch(const lnr_block *block, int index, stage *own, const tile *t) {
    int64_t down = block->row_strides[index], across = block->column_strides[index];
    const char *first =
        (char *)block->data[index] + (t->row * down + t->column * across) * own->size;
    if (!own->buffer) {
        return (lnr_rows){(const void *)first, down, across == 0};
    }
    if (own->source != first || own->count < t->rows * t->columns) {
        copy_to_stage(own, first, down, across, t);
    }
    return (lnr_rows){(const void *)own->buffer, t->columns};
}

static void execute(const lnr_instruction *instruction, const tile *t, void *result) {
    lnr_rows operands[LNR_LOOP_OPERANDS] = {0};
    bool is_one_row = true;
    for (int i = 0; i < instruction->operand_count; i++) {
        operands[i] = t->values[instruction->operands[i]];
        is_one_row &= operands[i].stride == (operands[i].repeats ? 0 : t->columns);
    }
    int64_t count = t->rows * t->columns;
    int64_t rows = is_one_row ? 1 : t->rows, columns = is_one_row ? count : t->columns;
    switch (instruction->form) {
    case LNR_UNARY_FORM:
        t->ukernels->unary(instruction->unary, operands[0].data, result, count);
        break;
    case LNR_BINARY_FORM:
        t->ukernels->binary(instruction->binary, operands[0], operands[1], result, rows, columns);
        break;
    case LNR_AFFINE_FORM:
        t->ukernels->affine(operands, instruction->unary, result, rows, columns);
        break;
    case LNR_CONVERSION_FORM:
        lnr_convert(t->narrow, &instruction->conversion, operands[0].data, result, count);
        break;
    default:
        instruction->loop->loop(result, operands[instruction->loop->swapped].data,
                                operands[!instruction->loop->swapped].data, operands[2].data,
                                count);
    }
}

// All tiles ---------------------------------------------------------------------------------------

static bool needs_stage(const lnr_formula *formula, const lnr_block *block, int input, bool ends) {
    int64_t down = block->row_strides[1 + input], across = block->column_strides[1 + input];
    if (formula->flat_inputs >> input & 1) {
        bool joins_rows = block->rows > 1 && block->columns < LONG_ROW;
        return across != 1 || (joins_rows && down != block->columns) ||
               (ends && block->data[1 + input] == block->data[0]);
    }
    // A short row that all rows share is laid out once for all tiles.
    return formula->read_inputs >> input & 1 && down == 0 && across == 1 &&
           block->columns < SHORT_ROW && block->rows > SHORT_ROW;
}

static void compute_block(const void *job, const lnr_block *block) {
    const lnr_call *call = job;
    const lnr_formula *formula = call->prepared;
    const int inputs = formula->input_count, last = formula->instruction_count - 1;
    const int64_t output_size = (int64_t)lnr_dtype_size(call->outputs[0]->dtype);
    _Alignas(64) char room[ROOM];
    stage stages[LNR_CHAIN_INPUTS];
    int64_t widest = sizeof(float), buffers = formula->buffer_count;
    for (int i = 0; i < inputs; i++) {
        bool is_staged =
            needs_stage(formula, block, i, formula->instructions[last].form == LNR_LOOP_FORM);
        stages[i] =
            (stage){is_staged ? room : NULL, (int64_t)lnr_dtype_size(call->inputs[i]->dtype)};
        widest = lnr_max(widest, stages[i].size);
        buffers += is_staged;
    }
    const int64_t share = ROOM / lnr_max(buffers, 1) / 64 * 64;
    for (int i = 0, next = formula->buffer_count; i < inputs; i++) {
        stages[i].buffer = stages[i].buffer ? room + share * next++ : NULL;
    }
    const int64_t width = lnr_min(share / widest, LONGEST_TILE);
    const int64_t height = block->columns < LONG_ROW ? lnr_max(width / block->columns, 1) : 1;

    tile t;
    t.ukernels = lnr_ukernels_of(call);
    t.narrow = lnr_narrow_of(call);
    for (t.row = 0; t.row < block->rows; t.row += height) {
        t.rows = lnr_min(height, block->rows - t.row);
        for (t.column = 0; t.column < block->columns; t.column += width) {
            t.columns = lnr_min(width, block->columns - t.column);
            for (int i = 0; i < inputs; i++) {
                t.values[i] = fetch(block, 1 + i, &stages[i], &t);
            }
            for (int s = 0; s < last; s++) {
                void *result = room + share * formula->instructions[s].buffer;
                execute(&formula->instructions[s], &t, result);
                t.values[inputs + s] = (lnr_rows){result, t.columns};
            }
            int64_t offset = t.row * block->row_strides[0] + t.column;
            execute(&formula->instructions[last], &t,
                    (char *)block->data[0] + offset * output_size);
        }
    }
}

lnr_status *lnr_resize_formula(lnr_call *call) {
    const lnr_formula *formula = call->prepared;
    int cost = 0;
    for (int s = 0; s < formula->instruction_count; s++) {
        lnr_form form = formula->instructions[s].form;
        cost += form == LNR_LOOP_FORM    ? lnr_ukernels_of(call)->lanes
                : form == LNR_UNARY_FORM ? 6
                                         : 3;
    }
    lnr_call_spread_over(call, lnr_view_count(call->outputs[0]), cost);
    call->algorithm = formula->name ? formula->name : call->algorithm;
    return NULL;
}

lnr_status *lnr_run_formula(const lnr_call *call) {
    lnr_parallel_broadcast(call, call->inputs, call->node->input_count, compute_block);
    return NULL;
}
