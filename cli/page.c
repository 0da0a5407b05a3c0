// Each step is a row. The graph is drawn down the left of the rows, and the arena down their right.

#include "page.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "text.h"

// In pixels.
enum { ROW = 22, LANE = 12, MOST_LANES = 24, ARENA_WIDTH = 260 };

typedef struct page {
    FILE *file;
    const lnr_profile *steps;
    const double *seconds;
    size_t count;
    double total_seconds, most_seconds, arena_bytes;
} page;

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 13px system-ui, sans-serif }\n"
    "body { margin: 24px }\n"
    "table { border-spacing: 0; white-space: nowrap }\n"
    "tr { height: 22px }\n"
    "td, th { padding: 0 8px; text-align: left; max-width: 24em; overflow: hidden; text-overflow: "
    "ellipsis }\n"
    "tr:hover, tr:target { background: #8883 }\n"
    ".number { text-align: right; font-variant-numeric: tabular-nums }\n"
    ".bar { width: 120px; height: 10px } .bar div { height: 100%; background: #d9772b }\n"
    "#steps { display: flex; align-items: flex-start } svg { flex: none }\n"
    "text { fill: currentColor; font-weight: bold }\n"
    "path { fill: none; stroke: #888 } circle { fill: #d9772b }\n"
    "rect { fill: #3b82c4; stroke: Canvas } rect.scratch { fill: #999 } rect.arena { fill: #8882 "
    "}\n"
    "</style>\n";

// Names come from the model, so whatever could be markup is escaped.
static void put_text(const page *p, const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        length = utf8_length(text);
        if (!length || (unsigned char)*text < ' ') {
            fputc('?', p->file);
        } else if (strchr("&<>\"'", *text)) {
            fprintf(p->file, "&#%d;", *text);
        } else {
            fwrite(text, 1, length, p->file);
        }
    }
}

static void put_bytes(const page *p, double bytes) {
    char *text = NULL;
    append_bytes(&text, (uint64_t)bytes);
    fputs(text, p->file);
    free(text);
}

static double number_of(const page *p, size_t step, const char *key) {
    return lnr_profile_number(p->steps, step, key);
}

static void put_cell(const page *p, const char *text) {
    fputs("<td title=\"", p->file);
    put_text(p, text);
    fputs("\">", p->file);
    put_text(p, text);
}

static void put_cost(const page *p, double seconds, double most) {
    fprintf(p->file,
            "<td class=number>%.3f<td class=number>%.1f<td><div class=bar><div style=\"width: "
            "%.1f%%\"></div></div>",
            seconds * 1e3, seconds > 0 ? 100 * seconds / p->total_seconds : 0,
            seconds > 0 ? 100 * seconds / most : 0);
}

static void put_operators(const page *p, const tally *operators) {
    fputs("<h2>Operators</h2>\n<table id=operators>\n"
          "<tr><th>Operator<th class=number>ms<th class=number>%<th><th class=number>Steps\n",
          p->file);
    for (size_t i = 0; i < operators->count; i++) {
        fputs("<tr>", p->file);
        put_cell(p, operators->totals[i].name);
        put_cost(p, operators->totals[i].seconds, p->total_seconds);
        fprintf(p->file, "<td class=number>%zu\n", operators->totals[i].count);
    }
    fputs("</table>\n", p->file);
}

// The graph ---------------------------------------------------------------------------------------

// Takes the next number off a step's "sources". Returns false at their end.
static bool next_source(const char **list, size_t *source) {
    char *end;
    *source = strtoul(*list, &end, 10);
    const bool has_one = end != *list;
    *list = end;
    return has_one;
}

// A result keeps its lane until its last reader, which may then take it over. Gives the lanes used.
static int choose_lanes(const page *p, int *lanes) {
    size_t *last_readers = allocate(p->count, sizeof *last_readers), busy_until[MOST_LANES] = {0};
    for (size_t step = 0, source; step < p->count; step++) {
        for (const char *list = lnr_profile_text(p->steps, step, "sources");
             next_source(&list, &source);) {
            last_readers[source] = step;
        }
    }
    int used = 1;
    for (size_t step = 0; step < p->count; step++) {
        int lane = 0;
        while (lane + 1 < MOST_LANES && busy_until[lane] > step) {
            lane++;
        }
        lanes[step] = lane;
        busy_until[lane] = last_readers[step];
        used = lane < used ? used : lane + 1;
    }
    free(last_readers);
    return used;
}

// Row 0 has the headings.
static size_t top_of(size_t step) {
    return (step + 1) * ROW;
}

static void put_graph(const page *p) {
    int *lanes = allocate(p->count, sizeof *lanes);
    fprintf(p->file, "<svg id=graph width=%d height=%zu>\n", (choose_lanes(p, lanes) + 1) * LANE,
            top_of(p->count));
    for (size_t step = 0, source; step < p->count; step++) {
        for (const char *list = lnr_profile_text(p->steps, step, "sources");
             next_source(&list, &source);) {
            fprintf(p->file, "<path d=\"M%d %zuV%zuq0 %d %d %d\"/>\n", (lanes[source] + 1) * LANE,
                    top_of(source) + ROW / 2, top_of(step), ROW / 2,
                    (lanes[step] - lanes[source]) * LANE, ROW / 2);
        }
    }
    for (size_t step = 0; step < p->count; step++) {
        fprintf(p->file, "<circle cx=%d cy=%zu r=\"4\"/>\n", (lanes[step] + 1) * LANE,
                top_of(step) + ROW / 2);
    }
    fputs("</svg>\n", p->file);
    free(lanes);
}

// The rows and the arena --------------------------------------------------------------------------

static void put_rows(const page *p) {
    fputs("<table>\n<tr><th>Operator<th class=number>ms<th "
          "class=number>%<th><th>Kernel<th>Shape<th>Node\n",
          p->file);
    for (size_t step = 0; step < p->count; step++) {
        fprintf(p->file, "<tr id=step%zu>", step);
        put_cell(p, lnr_profile_text(p->steps, step, "operator"));
        put_cost(p, p->seconds[step], p->most_seconds);
        put_cell(p, lnr_profile_text(p->steps, step, "kernel"));
        put_cell(p, lnr_profile_text(p->steps, step, "shape"));
        put_cell(p, lnr_profile_text(p->steps, step, "node"));
        fputc('\n', p->file);
    }
    fputs("</table>\n", p->file);
}

static void put_block(const page *p, size_t step, bool is_scratch) {
    const double bytes = number_of(p, step, is_scratch ? "scratch_bytes" : "bytes");
    if (bytes <= 0) {
        return;
    }
    const size_t last = is_scratch ? step : (size_t)number_of(p, step, "last_step");
    const double scale = ARENA_WIDTH / p->arena_bytes;
    fprintf(p->file,
            "<a href=\"#step%zu\"><rect class=%s x=%.1f y=%zu width=%.1f height=%zu><title>", step,
            is_scratch ? "scratch" : "result",
            scale * number_of(p, step, is_scratch ? "scratch_offset" : "offset"), top_of(step),
            fmax(scale * bytes, 2), (last - step + 1) * ROW);
    put_bytes(p, bytes);
    fputs(is_scratch ? " of scratch for " : " from ", p->file);
    put_text(p, lnr_profile_text(p->steps, step, "node"));
    fputs("</title></rect></a>\n", p->file);
}

static void put_arena(const page *p) {
    fprintf(p->file, "<svg id=arena width=%d height=%zu>\n<text y=15>Arena: ", ARENA_WIDTH,
            top_of(p->count));
    put_bytes(p, p->arena_bytes);
    fprintf(p->file, "</text>\n<rect class=arena y=%d width=%d height=\"%zu\"/>\n", ROW,
            ARENA_WIDTH, p->count * ROW);
    for (size_t step = 0; step < p->count; step++) {
        put_block(p, step, false);
        put_block(p, step, true);
    }
    fputs("</svg>\n", p->file);
}

static void put_page(const page *p, const char *model, const tally *operators) {
    fprintf(p->file, "%s<title>", head);
    put_text(p, model);
    fputs("</title>\n<h1>", p->file);
    put_text(p, model);
    fprintf(p->file, "</h1>\n<p>%zu steps take %.3f ms. Each time is a median.\n", p->count,
            p->total_seconds * 1e3);
    put_operators(p, operators);
    fputs("<h2>Steps</h2>\n<p>On the left, each line leads from a result to its readers. On the "
          "right, "
          "each block is a part of the arena, for as long as it is in use: blue for a result, and "
          "grey for scratch.\n"
          "<div id=steps>\n",
          p->file);
    put_graph(p);
    put_rows(p);
    put_arena(p);
    fputs("</div>\n</html>\n", p->file);
}

void page_write(const arguments *given, const lnr_profile *steps, const double *seconds,
                const tally *operators) {
    page p = {fopen(given->page, "w"), steps, seconds, lnr_profile_step_count(steps)};
    for (size_t step = 0; step < p.count; step++) {
        p.total_seconds += seconds[step];
        p.most_seconds = fmax(p.most_seconds, seconds[step]);
        p.arena_bytes =
            fmax(p.arena_bytes, number_of(&p, step, "offset") + number_of(&p, step, "bytes"));
        p.arena_bytes = fmax(p.arena_bytes, number_of(&p, step, "scratch_offset") +
                                                number_of(&p, step, "scratch_bytes"));
    }
    if (p.file) {
        put_page(&p, given->model, operators);
    }
    if (!p.file || ferror(p.file) || fclose(p.file) != 0) {
        fail("cannot write %s: %s", given->page, strerror(errno));
    }
}
