// How work along lines of elements is shared out. A line is cut into parts, most often one, and
// each part goes to a team of work-items within a group.

#ifndef LNR_BACKENDS_GPU_KERNELS_TEAMS_H
#define LNR_BACKENDS_GPU_KERNELS_TEAMS_H

#define TEAMS_GROUP 256

typedef struct team_sizes {
    int lines, length;
    int parts, part_length;
    int size; // The members of a team: a power of two.

    // Also a power of two. The members of this many teams alternate, so that lines which lie side
    // by side in memory are read together.
    int abreast;
} team_sizes;

#endif
