/* A panel's recordings, and the changes that can be asked of it, as bytes. The HTML page gets one, and opens
 * it with this same code. It is no file format: only the build that packed a parcel reads it, unchecked. */
#pragma once

#include "model/replay/panel.h"

struct parcel_subject {
    enum panel_effect effect;
    GArray *paths;   /* uint32_t, rising */
    GArray *excused; /* bool by member */
};

struct parcel {
    struct panel panel;
    GArray *subjects;
};

/* Returns the bytes. */
GArray *parcel_pack(const struct parcel *parcel);

/* Makes the recordings ready for questions. A page keeps them as long as it is open, so nothing frees them.
 */
struct parcel parcel_open(const uint8_t *bytes);
