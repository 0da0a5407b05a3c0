// Resize, in each mode, with the channels first and last.

#include "../case.h"

#define TRANSFORMS                                                                                 \
    "HOW: half_pixel | half_pixel_symmetric | pytorch_half_pixel | align_corners | asymmetric"

const test_case resizes_cases[] = {
    {"(T[2, 10, 3] x) => (y) <int64[3] s = {2, 3, 7}> { y = Resize<nearest_mode = \"ROUND\","
     " coordinate_transformation_mode = \"HOW\">(x, , , s) }",
     .each = TRANSFORMS "; ROUND: round_prefer_floor | round_prefer_ceil | floor | ceil",
     .types = "float", .tolerance = EXACT},
    {"(T[2, 3, 5, c] x) => (y) <float[4] s = {1, 2, 0.7, 1}> { y = Resize(x, , s) }",
     .sizes = "c=1 | c=6 | c=16", .types = EVERY_WIDTH, .tolerance = EXACT},
    {"(T[2, 5, 7] x) => (y) <float[3] s = {1, 1.7, 0.6}> {"
     " y = Resize<mode = \"MODE\", coordinate_transformation_mode = \"HOW\">(x, , s) }",
     .each = TRANSFORMS "; MODE: linear | cubic", .types = "float"},
    // One axis, two that are apart, three, and none.
    {"(T[2, 3, 2, 4, c] x) => (y) <float[5] s = {SCALES}> { y = Resize<mode = \"linear\">(x, , s) "
     "}",
     "x: special",
     .each = "SCALES: 1, 1, 1, 2, 1 | 1, 2, 1, 0.5, 1 | 1, 2, 1.5, 0.8, 1 | 1, 1, 1, 1, 1",
     .sizes = "c=3 | c=8"},
    {"(T[2, 2, 3, 2, 3] x) => (y) <int64[5] s = {3, 1, 4, 3, 2}> {"
     " y = Resize<mode = \"linear\">(x, , , s) }",
     .types = "float"},
    {"(T[2, 13, 9] x) => (y) <int64[2] s = {4, 3}> {"
     " y = Resize<mode = \"MODE\", antialias = 1, exclude_outside = EXCLUDE, axes = [2, 1]>(x, , , "
     "s) }",
     .each = "MODE: linear | cubic; EXCLUDE: 0 | 1"},
    {"(T[4, 5, 4] x) => (y) <float[4] r = {-0.2, 0.3, 0.9, 1.4}, int64[2] s = {5, 4}> {"
     " y = Resize<mode = \"MODE\", coordinate_transformation_mode = \"tf_crop_and_resize\","
     " extrapolation_value = 2.5, axes = [0, 1]>(x, r, , s) }",
     .each = "MODE: nearest | linear | cubic"},
    // Whole factors, for which the nearest element is a repetition.
    {"(T[2, 3, n] x) => (y) <float[3] s = {1, 2, 3}> { y = Resize<nearest_mode = \"ROUND\","
     " coordinate_transformation_mode = \"HOW\">(x, , s) }",
     .each = TRANSFORMS "; ROUND: round_prefer_floor | floor", .sizes = "n=1 | n=4",
     .types = "float", .tolerance = EXACT},
    {"(T[2, 3, 4] x) => (y) <int64[3] s = {2, 7, 3}> {"
     " y = Resize<mode = \"linear\", coordinate_transformation_mode = \"HOW\">(x, , , s) }",
     .each = "HOW: half_pixel | align_corners"},
    {0},
};
