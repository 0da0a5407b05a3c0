// `lanner devices`: lists the devices that were found, and why a back end has none.

#include <stdlib.h>
#include <string.h>

#include "backends.h"
#include "command.h"
#include "json.h"
#include "table.h"
#include "text.h"

// A back end with nothing to list.
typedef struct absence {
    const char *backend;
    char *reason;
} absence;

typedef struct report {
    lnr_device **devices;
    size_t device_count;
    absence *absences;
    size_t absence_count;
} report;

static char **add_absence(report *found, const char *backend) {
    found->absences = grow(found->absences, found->absence_count, sizeof *found->absences);
    found->absences[found->absence_count] = (absence){backend};
    return &found->absences[found->absence_count++].reason;
}

// The library's message starts with the back end, which here has a column of its own.
static const char *without_name(const char *message, const char *backend) {
    size_t length = strlen(backend);
    bool is_named =
        strncmp(message, backend, length) == 0 && strncmp(message + length, ": ", 2) == 0;
    return is_named ? message + length + 2 : message;
}

static lnr_device *find_device(const char *backend, size_t index) {
    char *name = NULL;
    append(&name, "%s:%zu", backend, index);
    lnr_device *device = NULL;
    check(lnr_device_find(name, &device));
    free(name);
    return device;
}

// A CPU behind a driver is slower than "cpu", so it is not offered to those who did not ask.
static void search(report *found, const char *backend, bool is_named) {
    size_t count = 0, hidden = 0;
    lnr_status *status = lnr_device_count(backend, &count);
    if (status) {
        append(add_absence(found, backend), "%s",
               without_name(lnr_status_message(status), backend));
        lnr_status_free(status);
    }
    for (size_t i = 0; i < count; i++) {
        lnr_device *device = find_device(backend, i);
        if (!is_named && strcmp(lnr_device_property(device, "kind"), "cpu") == 0) {
            hidden++;
        } else {
            found->devices = grow(found->devices, found->device_count, sizeof(lnr_device *));
            found->devices[found->device_count++] = device;
        }
    }
    if (hidden) {
        append(add_absence(found, backend),
               "it %s has the CPU as a device: see `lanner devices %s`, or use --device %s:cpu",
               hidden < count ? "also" : "only", backend, backend);
    }
}

static bool note_missing_plugin(report *found, const char *backend) {
    const char *reason = missing_plugin(backend, strlen(backend));
    if (reason) {
        append(add_absence(found, backend), "%s", reason);
    }
    return reason;
}

static uint64_t memory_of(const lnr_device *device) {
    return strtoull(lnr_device_property(device, "memory"), NULL, 10);
}

static void print_devices(const report *found) {
    table rows = table_start("<<<>", (const char *[]){"Device", "Description", "Driver", "Memory"});
    for (size_t i = 0; i < found->device_count; i++) {
        const lnr_device *device = found->devices[i];
        table_cell(&rows, "%s", lnr_device_property(device, "name"));
        table_cell(&rows, "%s", lnr_device_property(device, "description"));
        table_cell(&rows, "%s", lnr_device_property(device, "driver"));
        char *memory = NULL;
        if (memory_of(device)) {
            append_bytes(&memory, memory_of(device));
        }
        table_take(&rows, memory);
    }
    table_finish(&rows);
}

static void print_absences(const report *found) {
    table rows = table_start("<<", (const char *[]){"Not listed", "Because"});
    for (size_t i = 0; i < found->absence_count; i++) {
        table_cell(&rows, "%s", found->absences[i].backend);
        table_cell(&rows, "%s", found->absences[i].reason);
    }
    table_finish(&rows);
}

static void print_text(const report *found) {
    if (found->device_count) {
        print_devices(found);
    }
    if (found->device_count && found->absence_count) {
        putchar('\n');
    }
    if (found->absence_count) {
        print_absences(found);
    }
}

static void print_json(const report *found) {
    static const char *const keys[] = {"name", "backend", "kind", "description", "driver", NULL};
    json out = {0};
    json_open_object(&out, NULL);
    json_open_array(&out, "devices");
    for (size_t i = 0; i < found->device_count; i++) {
        json_open_object(&out, NULL);
        for (const char *const *key = keys; *key; key++) {
            json_string(&out, *key, lnr_device_property(found->devices[i], *key));
        }
        json_unsigned(&out, "memory_bytes", memory_of(found->devices[i]));
        json_close_object(&out);
    }
    json_close_array(&out);
    json_open_array(&out, "not_listed");
    for (size_t i = 0; i < found->absence_count; i++) {
        json_open_object(&out, NULL);
        json_string(&out, "backend", found->absences[i].backend);
        json_string(&out, "reason", found->absences[i].reason);
        json_close_object(&out);
    }
    json_close_array(&out);
    json_close_object(&out);
}

static void devices(const arguments *given) {
    report found = {0};
    for (size_t i = 0; i < given->name_count; i++) {
        if (!note_missing_plugin(&found, given->names[i])) {
            require_backend(given->names[i], strlen(given->names[i]));
            search(&found, given->names[i], true);
        }
    }
    for (size_t i = 0; !given->name_count && lnr_backend_property(i, "name"); i++) {
        search(&found, lnr_backend_property(i, "name"), false);
    }
    for (const vendor *each = vendors; !given->name_count && each->name; each++) {
        note_missing_plugin(&found, each->name);
    }

    if (given->json) {
        print_json(&found);
    } else {
        print_text(&found);
    }

    for (size_t i = 0; i < found.absence_count; i++) {
        free(found.absences[i].reason);
    }
    free(found.absences);
    free(found.devices);
}

const command devices_command = {
    .name = "devices",
    .operands = "[BACKEND...]",
    .summary = "List the devices, and why a back end has none",
    .details = "A CPU behind a driver, such as PoCL's, is listed only if its back end is named.",
    .takes = TAKES_NAMES | TAKES_PLUGINS,
    .execute = devices,
};
