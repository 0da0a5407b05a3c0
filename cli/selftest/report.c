// Sums up the trials by operator, and prints that with the failures.

#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../json.h"
#include "../table.h"
#include "../text.h"

typedef struct row {
    const char *name; // The operator's.
    bool is_listed;   // By the device.
    size_t cases, failed, unclaimed;
    double worst;
    words types, algorithms, reasons;
} row;

typedef struct rows {
    row *items;
    size_t count;
} rows;

static row *find_row(rows *all, const char *name) {
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->items[i].name, name) == 0) {
            return &all->items[i];
        }
    }
    all->items = grow(all->items, all->count, sizeof *all->items);
    all->items[all->count] = (row){name};
    return &all->items[all->count++];
}

static void add_claim(row *sum, const outcome *result, const claim *made) {
    if (made->reason) {
        sum->unclaimed++;
        words_include(&sum->reasons, made->reason);
        return;
    }
    sum->cases++;
    sum->failed += result->failure_count > 0;
    sum->worst = fmax(sum->worst, result->worst);
    words_include(&sum->types, result->tested->type ? result->tested->type : "");
    for (size_t i = 0; i < made->algorithms.count; i++) {
        words_include(&sum->algorithms, made->algorithms.items[i]);
    }
}

static int compare_rows(const void *a, const void *b) {
    return strcmp(((const row *)a)->name, ((const row *)b)->name);
}

static rows sum_up(const report *found) {
    rows all = {0};
    for (size_t i = 0; i < found->count; i++) {
        const outcome *result = &found->outcomes[i];
        for (size_t j = 0; j < result->claim_count; j++) {
            add_claim(find_row(&all, result->claims[j].name), result, &result->claims[j]);
        }
    }
    // Only when every case has run can an operator be said to have none.
    size_t reached = all.count;
    const char *name;
    for (size_t i = 0; (name = lnr_device_operator(found->given->device, i)); i++) {
        find_row(&all, name)->is_listed = true;
    }
    all.count = found->given->name_count ? reached : all.count;
    if (all.count) {
        qsort(all.items, all.count, sizeof *all.items, compare_rows);
    }
    return all;
}

static const char *verdict_of(const row *sum) {
    return sum->failed ? "failed" : sum->cases ? "ok" : sum->is_listed ? "untested" : "not claimed";
}

// Text --------------------------------------------------------------------------------------------

static void print_operators(const rows *all) {
    static const char *const headings[] = {"Operator", "Verdict",    "Cases", "Not claimed",
                                           "Error",    "Algorithms", "Types"};
    table cells = table_start("<<>>>><", headings);
    for (size_t index = 0; index < all->count; index++) {
        const row *sum = &all->items[index];
        if (!sum->cases && !sum->is_listed) {
            continue;
        }
        table_cell(&cells, "%s", sum->name);
        table_cell(&cells, "%s", sum->failed ? "FAILED" : verdict_of(sum));
        table_cell(&cells, "%zu", sum->cases);
        table_cell(&cells, "%zu", sum->unclaimed);
        table_cell(&cells, sum->worst < 10 ? "%.2f" : "%.0e", sum->worst);
        table_cell(&cells, "%zu", sum->algorithms.count);
        table_take(&cells, words_join(&sum->types));
    }
    table_finish(&cells);
    puts("Each error is the operator's worst, as a multiple of what is allowed.");
}

// That the device has no kernel for an operator goes without saying.
static void print_reasons(const rows *all) {
    table cells = table_start("<<", NULL);
    for (size_t index = 0; index < all->count; index++) {
        const row *sum = &all->items[index];
        for (size_t i = 0; sum->is_listed && i < sum->reasons.count; i++) {
            table_cell(&cells, "  %s", sum->name);
            table_cell(&cells, "%s", sum->reasons.items[i]);
        }
    }
    if (cells.cell_count) {
        puts("\nWhy cases were not claimed:");
    }
    table_finish(&cells);
}

// A compiler's complaint has several lines.
static void add_detail(table *cells, const char *label, const char *text) {
    while (text && *text) {
        int length = (int)strcspn(text, "\n");
        table_cell(cells, "  %s", label);
        table_cell(cells, "%.*s", length, text);
        text += length + (text[length] == '\n');
        label = "";
    }
}

static void print_failure(const variant *tested, const failure *fault) {
    printf("\n%s FAILED\n", tested->name);
    table cells = table_start("<<", NULL);
    add_detail(&cells, "Fault", fault->message);
    add_detail(&cells, "Model", tested->model);
    add_detail(&cells, "Inputs", tested->inputs);
    add_detail(&cells, "Sizes", fault->sizes);
    add_detail(&cells, "Optimize", tested->optimize);
    add_detail(&cells, "Algorithm", fault->algorithm);
    add_detail(&cells, "Kernels", fault->kernels);
    add_detail(&cells, "Written to", fault->folder);
    table_finish(&cells);
}

static void print_text(const report *found, const rows *all) {
    const lnr_device *device = found->given->device;
    printf("%s: ", lnr_device_property(device, "name"));
    print_safely(stdout, lnr_device_property(device, "description"));
    puts("\n");
    print_operators(all);
    print_reasons(all);
    const char *example = NULL;
    for (const outcome *each = found->outcomes; each < found->outcomes + found->count; each++) {
        for (size_t i = 0; i < each->failure_count; i++) {
            print_failure(each->tested, &each->failures[i]);
            example = each->tested->name;
        }
    }
    if (example) {
        printf("\nTo repeat one case and keep its model and tensors, add: %s --output DIR\n",
               example);
    }
    printf("\n%zu passed, %zu failed, %zu not claimed\n", found->passed, found->failed,
           found->unclaimed);
}

// JSON --------------------------------------------------------------------------------------------

static void write_words(json *out, const char *key, const words *list) {
    json_open_array(out, key);
    for (size_t i = 0; i < list->count; i++) {
        json_string(out, NULL, list->items[i]);
    }
    json_close_array(out);
}

static void write_row(json *out, const row *sum) {
    json_open_object(out, NULL);
    json_string(out, "operator", sum->name);
    json_string(out, "verdict", verdict_of(sum));
    json_unsigned(out, "cases", sum->cases);
    json_unsigned(out, "failed", sum->failed);
    json_unsigned(out, "not_claimed", sum->unclaimed);
    json_number(out, "error", sum->worst);
    write_words(out, "types", &sum->types);
    write_words(out, "algorithms", &sum->algorithms);
    write_words(out, "reasons", &sum->reasons);
    json_close_object(out);
}

static void write_failure(json *out, const variant *tested, const failure *fault) {
    json_open_object(out, NULL);
    json_string(out, "case", tested->name);
    json_string(out, "message", fault->message);
    json_string(out, "model", tested->model);
    json_string(out, "inputs", tested->inputs);
    json_string(out, "sizes", fault->sizes);
    json_string(out, "optimize", tested->optimize);
    json_string(out, "algorithm", fault->algorithm);
    json_string(out, "kernels", fault->kernels);
    json_string(out, "folder", fault->folder);
    json_close_object(out);
}

static void print_json(const report *found, const rows *all) {
    json out = {0};
    json_open_object(&out, NULL);
    json_string(&out, "device", lnr_device_property(found->given->device, "name"));
    json_string(&out, "description", lnr_device_property(found->given->device, "description"));
    json_string(&out, "driver", lnr_device_property(found->given->device, "driver"));
    json_unsigned(&out, "passed", found->passed);
    json_unsigned(&out, "failed", found->failed);
    json_unsigned(&out, "not_claimed", found->unclaimed);
    json_open_array(&out, "operators");
    for (size_t i = 0; i < all->count; i++) {
        write_row(&out, &all->items[i]);
    }
    json_close_array(&out);
    json_open_array(&out, "failures");
    for (const outcome *each = found->outcomes; each < found->outcomes + found->count; each++) {
        for (size_t i = 0; i < each->failure_count; i++) {
            write_failure(&out, each->tested, &each->failures[i]);
        }
    }
    json_close_array(&out);
    json_close_object(&out);
}

void report_print(const report *found) {
    rows all = sum_up(found);
    if (found->given->json) {
        print_json(found, &all);
    } else {
        print_text(found, &all);
    }
    for (size_t i = 0; i < all.count; i++) {
        words_free(&all.items[i].types);
        words_free(&all.items[i].algorithms);
        words_free(&all.items[i].reasons);
    }
    free(all.items);
}
