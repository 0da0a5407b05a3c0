// Summarises the outputs of a run: their range, first values and most likely classes.

#include "summary.h"

#include <math.h>
#include <stdlib.h>

#include "describe.h"
#include "elements.h"
#include "text.h"

enum { TOP_CLASSES = 3, MOST_RANKED_ROWS = 8 };

static size_t at_most(size_t value, size_t limit) {
    return value < limit ? value : limit;
}

// Of the real elements that are not NaN. If there are none, `min`, `max` and `mean` are NaN.
typedef struct statistics {
    double min;
    double max;
    double mean;
    size_t argmax;
    size_t count;
    size_t nan_count;
} statistics;

static statistics gather_statistics(const lnr_tensor *tensor) {
    statistics found = {.min = NAN, .max = NAN};
    double sum = 0;
    size_t count = is_real(lnr_tensor_dtype(tensor)) ? lnr_tensor_count(tensor) : 0;
    for (size_t i = 0; i < count; i++) {
        double value = lnr_tensor_get(tensor, i);
        if (isnan(value)) {
            found.nan_count++;
            continue;
        }
        if (found.count++ == 0 || value > found.max) {
            found.max = value;
            found.argmax = i;
        }
        found.min = fmin(found.min, value);
        sum += value;
    }
    found.mean = found.count ? sum / (double)found.count : NAN;
    return found;
}

static bool is_distribution(const lnr_tensor *tensor, size_t row) {
    size_t classes = last_size(tensor);
    double sum = 0;
    for (size_t i = 0; i < classes; i++) {
        double value = lnr_tensor_get(tensor, row * classes + i);
        if (value < 0) {
            return false;
        }
        sum += value;
    }
    return fabs(sum - 1) < 0.01; // Loose enough for 16-bit floats.
}

// How many rows to list the top classes of. It is 0 unless the tensor is a vector of
// probabilities, or a batch of them.
static size_t count_ranked_rows(const lnr_tensor *tensor) {
    size_t classes = last_size(tensor);
    if (!is_floating(lnr_tensor_dtype(tensor)) || classes < 2) {
        return 0;
    }
    size_t rows = lnr_tensor_count(tensor) / classes;
    if (rows > 1 && lnr_tensor_rank(tensor) != 2) {
        return 0;
    }
    for (size_t row = 0; row < rows; row++) {
        if (!is_distribution(tensor, row)) {
            return 0;
        }
    }
    return at_most(rows, MOST_RANKED_ROWS);
}

typedef struct ranking {
    size_t classes[TOP_CLASSES];
    double probabilities[TOP_CLASSES];
    size_t count;
} ranking;

static ranking rank_row(const lnr_tensor *tensor, size_t row) {
    size_t classes = last_size(tensor);
    ranking top = {0};
    for (size_t i = 0; i < classes; i++) {
        double probability = lnr_tensor_get(tensor, row * classes + i);
        size_t place = top.count;
        while (place > 0 && top.probabilities[place - 1] < probability) {
            place--;
        }
        if (place == TOP_CLASSES) {
            continue;
        }
        top.count = at_most(top.count + 1, TOP_CLASSES);
        for (size_t later = top.count - 1; later > place; later--) {
            top.classes[later] = top.classes[later - 1];
            top.probabilities[later] = top.probabilities[later - 1];
        }
        top.classes[place] = i;
        top.probabilities[place] = probability;
    }
    return top;
}

static void add_row(table *rows, const lnr_binding *output) {
    statistics found = gather_statistics(output->tensor);
    describe_in_table(output, rows);
    if (found.count) {
        int digits = is_floating(lnr_tensor_dtype(output->tensor)) ? 4 : 10;
        table_cell(rows, "%.*g to %.*g", digits, found.min, digits, found.max);
        table_cell(rows, "%.4g", found.mean);
        table_cell(rows, "%zu", found.argmax);
    } else {
        table_cell(rows, "-");
        table_cell(rows, "-");
        table_cell(rows, "-");
    }
    char *values = elements_list(output->tensor);
    if (found.nan_count) {
        append(&values, " (%zu NaN in all)", found.nan_count);
    }
    table_take(rows, values);
}

static void print_top_classes(const lnr_binding *output) {
    size_t rows = count_ranked_rows(output->tensor);
    if (rows) {
        fputs("\nTop classes of ", stdout);
        print_safely(stdout, output->name);
        puts(":");
    }
    for (size_t row = 0; row < rows; row++) {
        ranking top = rank_row(output->tensor, row);
        char *list = NULL;
        for (size_t i = 0; i < top.count; i++) {
            append_item(&list, "class %zu (%.2f%%)", top.classes[i], top.probabilities[i] * 100);
        }
        if (rows > 1) {
            printf("  row %zu: %s\n", row, list);
        } else {
            printf("  %s\n", list);
        }
        free(list);
    }
}

void summary_print(const lnr_binding *outputs, size_t count) {
    static const char *const headings[] = {"Output", "Type",   "Shape", "Range",
                                           "Mean",   "Argmax", "Values"};
    table rows = table_start("<<<<>><", headings);
    for (size_t i = 0; i < count; i++) {
        add_row(&rows, &outputs[i]);
    }
    table_finish(&rows);
    for (size_t i = 0; i < count; i++) {
        print_top_classes(&outputs[i]);
    }
}

static void write_top_classes(const lnr_tensor *tensor, json *out) {
    json_open_array(out, "top_classes");
    for (size_t row = 0, rows = count_ranked_rows(tensor); row < rows; row++) {
        ranking top = rank_row(tensor, row);
        for (size_t i = 0; i < top.count; i++) {
            json_open_object(out, NULL);
            json_unsigned(out, "row", row);
            json_unsigned(out, "class", top.classes[i]);
            json_number(out, "probability", top.probabilities[i]);
            json_close_object(out);
        }
    }
    json_close_array(out);
}

static void write_items(const lnr_tensor *container, json *out) {
    json_open_array(out, "items");
    for (size_t i = 0; i < at_most(lnr_tensor_count(container), ELEMENTS_IN_JSON); i++) {
        json_open_object(out, NULL);
        summary_to_json(&(lnr_binding){NULL, item_at(container, i)}, out);
        json_close_object(out);
    }
    json_close_array(out);
}

void summary_to_json(const lnr_binding *output, json *out) {
    statistics found = gather_statistics(output->tensor);
    describe_in_json(output, out);
    json_number(out, "min", found.min);
    json_number(out, "max", found.max);
    json_number(out, "mean", found.mean);
    json_number(out, "argmax", found.count ? (double)found.argmax : NAN);
    json_unsigned(out, "nan_count", found.nan_count);
    elements_to_json(output->tensor, out);
    write_top_classes(output->tensor, out);
    if (is_container(lnr_tensor_dtype(output->tensor))) {
        write_items(output->tensor, out);
    }
}
