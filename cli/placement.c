// Says where a session's steps run, and why.

#include "placement.h"

#include <stdlib.h>
#include <string.h>

#include "table.h"
#include "tally.h"
#include "text.h"

// The steps that run in one place for one reason.
typedef struct group {
    const char *device;
    const char *reason;
    size_t count;
    tally operators;
} group;

typedef struct placement {
    const char *device;
    lnr_profile *steps;
    size_t on_device, on_host, uploads, downloads;
    size_t fallen_count;
    tally fallen; // Those on the host that a device could have run.
    group *groups;
    size_t group_count;
} placement;

bool is_host(const lnr_device *device) {
    return strcmp(lnr_device_property(device, "kind"), "host") == 0;
}

bool is_copy(const char *name) {
    return strcmp(name, "lanner.Upload") == 0 || strcmp(name, "lanner.Download") == 0;
}

bool is_on_device(const lnr_session *session, const lnr_profile *steps, size_t step) {
    const char *device = lnr_session_property(session, "device");
    return strcmp(lnr_profile_text(steps, step, "device"), device) == 0;
}

static bool is_fallback(const lnr_profile *steps, size_t step) {
    return lnr_profile_number(steps, step, "fallback") > 0;
}

static group *find_group(placement *found, const char *device, const char *reason) {
    for (size_t i = 0; i < found->group_count; i++) {
        group *each = &found->groups[i];
        if (strcmp(each->device, device) == 0 && strcmp(each->reason, reason) == 0) {
            return each;
        }
    }
    found->groups = grow(found->groups, found->group_count, sizeof *found->groups);
    found->groups[found->group_count] = (group){device, reason};
    return &found->groups[found->group_count++];
}

static void count_step(placement *found, const lnr_session *session, size_t step) {
    const char *name = lnr_profile_text(found->steps, step, "operator");
    const char *node = lnr_profile_text(found->steps, step, "node");
    if (is_copy(name)) {
        ++*(strcmp(name, "lanner.Upload") == 0 ? &found->uploads : &found->downloads);
        return;
    }
    ++*(is_on_device(session, found->steps, step) ? &found->on_device : &found->on_host);
    if (is_fallback(found->steps, step)) {
        found->fallen_count++;
        tally_add(&found->fallen, name, node, 0, 0);
    }
    group *alike = find_group(found, lnr_profile_text(found->steps, step, "device"),
                              lnr_profile_text(found->steps, step, "reason"));
    alike->count++;
    tally_add(&alike->operators, name, node, 0, 0);
}

static placement survey(const lnr_session *session) {
    placement found = {lnr_session_property(session, "device")};
    check(lnr_session_list_steps(session, &found.steps));
    for (size_t step = 0; step < lnr_profile_step_count(found.steps); step++) {
        count_step(&found, session, step);
    }
    tally_sort(&found.fallen);
    for (size_t i = 0; i < found.group_count; i++) {
        tally_sort(&found.groups[i].operators);
    }
    return found;
}

static void release(placement *found) {
    for (size_t i = 0; i < found->group_count; i++) {
        free(found->groups[i].operators.totals);
    }
    free(found->groups);
    free(found->fallen.totals);
    lnr_profile_free(found->steps);
}

// Gives "3 Conv, 1 Relu", cut short after a few.
static char *list_operators(const tally *all) {
    enum { MOST = 4 };
    char *list = NULL;
    for (size_t i = 0; i < all->count && i < MOST; i++) {
        append_item(&list, "%zu %s", all->totals[i].count, all->totals[i].name);
    }
    if (all->count > MOST) {
        append_item(&list, "...");
    }
    return list;
}

void placement_warn(const lnr_session *session) {
    placement found = survey(session);
    if (found.fallen_count) {
        char *list = list_operators(&found.fallen);
        fprintf(stderr, "lanner: %zu of %zu nodes fell back to the CPU (", found.fallen_count,
                found.on_device + found.on_host);
        print_safely(stderr, list);
        fprintf(stderr, "): `lanner inspect MODEL --device %s` says why\n", found.device);
        free(list);
    }
    release(&found);
}

static void print_counts(const placement *found) {
    table rows = table_start("<>", NULL);
    table_cell(&rows, "Nodes on %s", found->device);
    table_cell(&rows, "%zu", found->on_device);
    table_cell(&rows, "Nodes that fell back to the CPU");
    table_cell(&rows, "%zu", found->fallen_count);
    table_cell(&rows, "Nodes that are always on the CPU");
    table_cell(&rows, "%zu", found->on_host - found->fallen_count);
    table_cell(&rows, "Uploads");
    table_cell(&rows, "%zu", found->uploads);
    table_cell(&rows, "Downloads");
    table_cell(&rows, "%zu", found->downloads);
    table_finish(&rows);
}

static void print_groups(const placement *found) {
    table rows = table_start("><<<", (const char *[]){"Nodes", "Device", "Reason", "Operators"});
    for (size_t i = 0; i < found->group_count; i++) {
        const group *each = &found->groups[i];
        table_cell(&rows, "%zu", each->count);
        table_cell(&rows, "%s", each->device);
        table_cell(&rows, "%s", each->reason);
        table_take(&rows, list_operators(&each->operators));
    }
    table_finish(&rows);
}

// The node comes last, because exporters make its name long.
static const char *const step_keys[] = {"device", "operator", "reason", "node", NULL};

static void print_steps(const placement *found) {
    table rows = table_start("<<<<", (const char *[]){"Device", "Operator", "Reason", "Node"});
    for (size_t step = 0; step < lnr_profile_step_count(found->steps); step++) {
        for (const char *const *key = step_keys; *key; key++) {
            table_cell(&rows, "%s", lnr_profile_text(found->steps, step, *key));
        }
    }
    table_finish(&rows);
}

void placement_print(const lnr_session *session) {
    placement found = survey(session);
    print_counts(&found);
    putchar('\n');
    print_groups(&found);
    putchar('\n');
    print_steps(&found);
    release(&found);
}

static void write_groups(const placement *found, json *out) {
    json_open_array(out, "reasons");
    for (size_t i = 0; i < found->group_count; i++) {
        json_open_object(out, NULL);
        json_string(out, "device", found->groups[i].device);
        json_string(out, "reason", found->groups[i].reason);
        json_unsigned(out, "count", found->groups[i].count);
        json_close_object(out);
    }
    json_close_array(out);
}

static void write_steps(const placement *found, json *out) {
    json_open_array(out, "steps");
    for (size_t step = 0; step < lnr_profile_step_count(found->steps); step++) {
        json_open_object(out, NULL);
        for (const char *const *key = step_keys; *key; key++) {
            json_string(out, *key, lnr_profile_text(found->steps, step, *key));
        }
        json_close_object(out);
    }
    json_close_array(out);
}

void placement_to_json(const lnr_session *session, json *out) {
    placement found = survey(session);
    json_open_object(out, "placement");
    json_string(out, "device", found.device);
    json_unsigned(out, "on_device", found.on_device);
    json_unsigned(out, "fell_back", found.fallen_count);
    json_unsigned(out, "always_on_cpu", found.on_host - found.fallen_count);
    json_unsigned(out, "uploads", found.uploads);
    json_unsigned(out, "downloads", found.downloads);
    write_groups(&found, out);
    write_steps(&found, out);
    json_close_object(out);
    release(&found);
}
