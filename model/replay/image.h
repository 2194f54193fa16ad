/* The scripts of some runs, and the changes that can be asked of them, as a copy of their memory. The HTML
 * page gets one. It is no file format: only the build that made an image reads it, unchecked. */
#pragma once

#include "model/replay/runs.h"

struct image_subject {
    enum runs_effect effect;
    TABLE(uint32_t) paths;
    TABLE(bool) excused; /* by run */
};

struct image {
    struct runs runs;
    TABLE(struct image_subject) subjects;
};

typedef TABLE(uint8_t) image_bytes;

/* Free the rows. */
image_bytes image_pack(struct image *image);

/* Makes the scripts ready for questions. A page keeps them as long as it is open, so nothing frees them. */
struct image image_open(const uint8_t *bytes);
