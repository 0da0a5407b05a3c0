// The norms and Softmax's kin. Each finds a line's center, which is a mean or a maximum, then two
// sums about that, and then writes the line. The later readings mostly come from the cache.
//
// Variants: f32 f16
// Variants: narrow wide

#include "activation.cl"
#include "divisor.cl"
#include "normalize.h"
#include "other_real.cl"
#include "pack.cl"

typedef struct total {
    float first, second;
} total;

// A NaN that `fmax` drops here still spoils the sums.
FUNCTION total combine(int is_maximum, total a, total b) {
    total both = {is_maximum ? fmax(a.first, b.first) : a.first + b.first, a.second + b.second};
    return both;
}

#include "teams.cl"

// What a line's statistics make of an element: ((x - center) / unit - shift) * factor.
typedef struct transform {
    float center, unit, shift, factor;
} transform;

FUNCTION bool is_lp(int kind) {
    return kind == NORM_L1 || kind == NORM_L2;
}

FUNCTION int offset_of(normalize_sizes sizes, int line, int i) {
    int column = take_remainder(&line, sizes.inner), within = take_remainder(&i, sizes.run);
    return line * sizes.inner.value * sizes.teams.length +
           (i * sizes.inner.value + column) * sizes.run.value + within;
}

// Statistics --------------------------------------------------------------------------------------

FUNCTION transform centered_on(normalize_sizes sizes, float found) {
    transform about = {0.0f, 1.0f, 0.0f, 1.0f};
    if (is_lp(sizes.kind)) {
        // In units of the largest magnitude, no sum overflows or vanishes.
        about.unit = found > 0.0f && isfinite(found) ? found : 1.0f;
    } else {
        about.center = sizes.kind == NORM_STANDARD ? found / (float)sizes.teams.length
                       : sizes.kind == NORM_RMS    ? 0.0f
                                                   : found;
    }
    return about;
}

FUNCTION total add_to_sums(int kind, transform about, total sums, float x) {
    float d = is_lp(kind) ? fabs(x) / about.unit : x - about.center;
    if (kind < NORM_SOFTMAX) {
        sums.first += d;
        sums.second += d * d;
    } else {
        // The largest are counted apart: beside their 1, tiny exponentials would be lost.
        sums.first += d == 0.0f ? 1.0f : 0.0f;
        sums.second += d == 0.0f ? 0.0f : exp(d);
    }
    return sums;
}

FUNCTION transform complete(normalize_sizes sizes, transform about, total sums) {
    float length = (float)sizes.teams.length;
    if (sizes.kind <= NORM_RMS) {
        // The deviations' mean is only what rounding left in the center, so nothing cancels here.
        about.shift = sizes.kind == NORM_STANDARD ? sums.first / length : 0.0f;
        float variance = sums.second / length - about.shift * about.shift;
        about.factor = 1.0f / sqrt((variance < 0.0f ? 0.0f : variance) + sizes.epsilon);
    } else if (is_lp(sizes.kind)) {
        float norm = sizes.kind == NORM_L1 ? sums.first : sqrt(sums.second);
        about.factor = norm == 0.0f ? 1.0f : 1.0f / norm;
    } else if (sizes.kind == NORM_SOFTMAX) {
        about.factor = 1.0f / (sums.first + sums.second);
    } else {
        about.shift = log1p(sums.first - 1.0f + sums.second);
    }
    return about;
}

// Writing -----------------------------------------------------------------------------------------

FUNCTION pack load_parameter(const GLOBAL real *parameter, spread how, int offset) {
    int at = 0;
#pragma unroll
    for (int i = 0; i < SPREAD_TERMS; i++) {
        if (i < how.count) {
            int position = quotient(offset, how.terms[i].span);
            at += take_remainder(&position, how.terms[i].size) * how.terms[i].stride;
        }
    }
    int step = how.count > 0 && how.terms[0].span.value == 1;
    if (step && !how.is_other) {
        return load_pack(parameter, at);
    }
    pack loaded;
    EACH_LANE (lane) {
        loaded.lanes[lane] = load_either(parameter, at + lane * step, how.is_other);
    }
    return loaded;
}

FUNCTION float apply(int kind, transform by, float x) {
    float d = is_lp(kind) ? x / by.unit : x - by.center - by.shift;
    return (kind == NORM_SOFTMAX ? exp(d) : d) * by.factor;
}

FUNCTION void write_pack(normalize_sizes sizes, transform by, const GLOBAL real *x,
                         const GLOBAL real *scale, const GLOBAL real *bias, GLOBAL real *y,
                         int at) {
    pack values = load_pack(x, at);
    pack scales = scale ? load_parameter(scale, sizes.scale, at) : pack_of(1.0f);
    pack biases = bias ? load_parameter(bias, sizes.bias, at) : pack_of(-0.0f);
    EACH_LANE (lane) {
        values.lanes[lane] =
            apply(sizes.kind, by, values.lanes[lane]) * scales.lanes[lane] + biases.lanes[lane];
    }
    if (sizes.activation.kind != ACTIVATION_NONE) {
        EACH_LANE (lane) {
            values.lanes[lane] = activate(sizes.activation, values.lanes[lane]);
        }
    }
    if (sizes.writes_other) {
        EACH_LANE (lane) {
            store_other(y, at + lane, values.lanes[lane]);
        }
    } else {
        store_pack(y, at, values);
    }
}

// The kernel --------------------------------------------------------------------------------------

FUNCTION long slot_of(normalize_sizes sizes, int line, int part, int reading) {
    return 2 * ((long)line * sizes.teams.parts + part) + reading - READ_CENTER;
}

FUNCTION total add_pack(int kind, int reading, transform about, total found, pack values) {
    EACH_LANE (lane) {
        float value = values.lanes[lane];
        total one = {is_lp(kind) ? fabs(value) : value, 0.0f};
        found = reading == READ_SUMS ? add_to_sums(kind, about, found, value)
                                     : combine(kind > NORM_RMS, found, one);
    }
    return found;
}

// A member's share of what one reading finds: from the line, or from what an earlier launch left.
FUNCTION total read_line(normalize_sizes sizes, int reading, team own, share work,
                         const GLOBAL real *x, const GLOBAL total *parts, transform about) {
    bool is_maximum = reading == READ_CENTER && sizes.kind > NORM_RMS;
    total none = {is_maximum ? -INFINITY : 0.0f, 0.0f}, found = none;
    if (sizes.reading > reading) {
        for (int part = own.member; part < sizes.teams.parts; part += own.size) {
            found = combine(is_maximum, found, parts[slot_of(sizes, work.line, part, reading)]);
        }
    } else if (reading == READ_SUMS ? sizes.reading != READ_CENTER : sizes.kind != NORM_RMS) {
        for (uint i = work.begin + own.member * PACK, step = own.size * PACK; i < work.end;) {
            total burst = none;
            for (uint end = min(i + BURST * step, work.end); i < end; i += step) {
                pack values = load_pack(x, offset_of(sizes, work.line, i));
                burst = add_pack(sizes.kind, reading, about, burst, values);
            }
            found = combine(is_maximum, found, burst);
        }
    }
    return found;
}

KERNEL(normalize_lines, TEAMS_GROUP)
(BUFFER(x), BUFFER(scale), BUFFER(bias), BUFFER(y), BUFFER(means), BUFFER(factors), BUFFER(parts),
 normalize_sizes sizes) {
    OPEN(const real, x);
    OPEN(const real, scale);
    OPEN(const real, bias);
    OPEN(real, y);
    OPEN(float, means);
    OPEN(float, factors);
    OPEN(total, parts);
    SHARED total board[TEAMS_GROUP];
    team own = join_team(sizes.teams.size, sizes.teams.abreast);
    share work = find_share(sizes.teams);

    transform by = centered_on(sizes, 0.0f);
    total center = read_line(sizes, READ_CENTER, own, work, x, parts, by);
    center = team_total(own, sizes.kind > NORM_RMS, center, board);
    by = centered_on(sizes, center.first);
    total sums =
        team_total(own, false, read_line(sizes, READ_SUMS, own, work, x, parts, by), board);

    bool speaks = work.exists && own.member == 0;
    if (sizes.reading == READ_CENTER || sizes.reading == READ_SUMS) {
        if (speaks) {
            parts[slot_of(sizes, work.line, work.part, sizes.reading)] =
                sizes.reading == READ_CENTER ? center : sums;
        }
        return;
    }
    by = complete(sizes, by, sums);
    for (uint i = work.begin + own.member * PACK; i < work.end; i += own.size * PACK) {
        write_pack(sizes, by, x, scale, bias, y, offset_of(sizes, work.line, i));
    }
    if (speaks && work.part == 0 && means) {
        means[work.line] = isfinite(by.center) ? by.center + by.shift : by.center;
    }
    if (speaks && work.part == 0 && factors) {
        factors[work.line] = by.factor;
    }
}
