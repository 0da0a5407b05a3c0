// Convolutions that no tile suits, because their groups are small: depthwise ones above all. Also
// the sum over the taps of a transposed convolution.
//
// Variants: f32 f16

#include "product.cl"

#define DIRECT_ARGUMENTS                                                                           \
    BUFFER(x), BUFFER(w), BUFFER(bias), BUFFER(residual), BUFFER(y), BUFFER(terms),                \
        direct_sizes sizes

// Four output channels, and the first input channel of each one's group.
typedef struct channel_quad {
    int first, sources[4];
} channel_quad;

FUNCTION quad read_sources(GLOBAL const real *x, const channel_quad *c, int aligned) {
    if (aligned) {
        return *(GLOBAL const quad *)(x + c->first);
    }
    return quad_of(x[c->sources[0]], x[c->sources[1]], x[c->sources[2]], x[c->sources[3]]);
}

// Taps in the padding add nothing, even if their weights are not finite.
FUNCTION void add_tap(const direct_sizes *s, GLOBAL const real *x, const channel_quad *c,
                      const spot *corners, spot tap, quad weights, square *sums) {
    quad seen[4];
    bool inside[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        seen[i] = NO_QUAD;
        inside[i] = is_inside(&s->window, corners[i], tap);
        if (inside[i]) {
            seen[i] = read_sources(x + (corners[i].at + tap.at), c, s->aligned);
        }
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        if (inside[i]) {
            sums->rows[i] += widen(seen[i]) * widen(weights);
        }
    }
}

// A work-item has four channels of four pixels. W is [I / groups, spatial..., O].
KERNEL(convolve, DIRECT_GROUP)(DIRECT_ARGUMENTS) {
    OPEN(const real, x);
    OPEN(const real, w);
    OPEN(const real, bias);
    OPEN(const real, residual);
    OPEN(real, y);
    const conv_window *window = &sizes.window;
    const conv_axis *axes = window->axes;
    int item = GROUP_ID * DIRECT_GROUP + LOCAL_ID;
    channel_quad c;
    c.first = 4 * take_remainder(&item, sizes.quads);
    int pixel = 4 * item, columns = sizes.channels - c.first;
    if (pixel >= sizes.pixels) {
        return;
    }
    spot corners[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int channel = min(c.first + i, sizes.channels - 1);
        c.sources[i] = quotient(channel, window->outputs) * window->inputs.value;
        corners[i] = corner_of(window, min(pixel + i, sizes.pixels - 1));
    }

    square sums = empty_square();
    uint along[CONV_AXES], weight = c.first;
    for (int input = 0; input < window->inputs.value; input++) {
        for (int i = 0; i < axes[0].taps.value; i++) {
            for (int j = 0; j < axes[1].taps.value; j++) {
                for (int k = 0; k < axes[2].taps.value; k++, weight += sizes.channels) {
                    along[0] = i * axes[0].dilation;
                    along[1] = j * axes[1].dilation;
                    along[2] = k * axes[2].dilation;
                    add_tap(&sizes, x, &c, corners, spot_at(window, 0, along, input),
                            read_quad(w + weight, 1, columns, sizes.epilogue.y.aligned), &sums);
                }
            }
        }
    }
    destination to = {bias, residual, y, 0, 0};
    finish(&sizes.epilogue, moved(&sizes.epilogue, to, pixel, c.first), sizes.pixels - pixel,
           columns, sums);
}

// Transposed --------------------------------------------------------------------------------------

// The input position that a tap sends to an output position, or -1.
FUNCTION int sender(const conv_axis *axis, int output, int tap) {
    int position = output + axis->pad - tap * axis->dilation;
    bool sends = position >= 0 && take_remainder(&position, axis->stride) == 0;
    return sends && position < axis->input ? position : -1;
}

// What a group's pixels send to a quad of its output channels.
typedef struct senders {
    GLOBAL const real *x, *w;  // W is [I, spatial..., O / groups].
    GLOBAL const float *terms; // Their product, [pixels, groups, spatial..., O / groups], or NULL.
    int group, column;
} senders;

FUNCTION float4 term_of(const direct_sizes *s, const senders *from, int pixel, int tap) {
    const conv_window *window = &s->window;
    int inputs = window->inputs.value, outputs = window->outputs.value;
    int columns = outputs - from->column, aligned = s->epilogue.y.aligned;
    if (from->terms) {
        int row = (pixel * s->groups.value + from->group) * s->taps + tap;
        return read_floats(from->terms + (row * outputs + from->column), columns, aligned);
    }
    float4 term = ZEROS;
    for (int input = from->group * inputs; input < (from->group + 1) * inputs; input++) {
        GLOBAL const real *w = from->w + ((input * s->taps + tap) * outputs + from->column);
        term += widen(read_quad(w, 1, columns, aligned)) *
                load(from->x, pixel * window->channels + input);
    }
    return term;
}

FUNCTION float4 collect(const direct_sizes *s, const senders *from, int pixel) {
    const conv_axis *axes = s->window.axes;
    int along[CONV_AXES], image = pixel;
#pragma unroll
    for (int i = CONV_AXES - 1; i >= 0; i--) {
        along[i] = take_remainder(&image, axes[i].output);
    }
    float4 total = ZEROS;
    for (int i = 0; i < axes[0].taps.value; i++) {
        int plane = sender(&axes[0], along[0], i);
        for (int j = 0; plane >= 0 && j < axes[1].taps.value; j++) {
            int row = sender(&axes[1], along[1], j);
            for (int k = 0; row >= 0 && k < axes[2].taps.value; k++) {
                int column = sender(&axes[2], along[2], k);
                if (column >= 0) {
                    int line = (image * axes[0].input + plane) * axes[1].input + row;
                    int tap = (i * axes[1].taps.value + j) * axes[2].taps.value + k;
                    total += term_of(s, from, line * axes[2].input + column, tap);
                }
            }
        }
    }
    return total;
}

// A work-item has four channels of one group of one pixel.
KERNEL(convolve_transposed, DIRECT_GROUP)(DIRECT_ARGUMENTS) {
    OPEN(const real, x);
    OPEN(const real, w);
    OPEN(const real, bias);
    OPEN(const real, residual);
    OPEN(real, y);
    OPEN(const float, terms);
    int pixel = GROUP_ID * DIRECT_GROUP + LOCAL_ID, outputs = sizes.window.outputs.value;
    int column = 4 * take_remainder(&pixel, sizes.quads);
    int group = take_remainder(&pixel, sizes.groups);
    if (pixel >= sizes.pixels) {
        return;
    }
    senders from = {x, w, terms, group, column};
    square sums = empty_square();
    sums.rows[0] = collect(&sizes, &from, pixel);
    destination to = {bias, residual, y, 0, 0};
    finish(&sizes.epilogue, moved(&sizes.epilogue, to, pixel, group * outputs + column), 1,
           outputs - column, sums);
}
