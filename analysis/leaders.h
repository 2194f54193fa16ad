/* What an experiment needs of its own forecast: the locations that are worth checking by trials. */
#pragma once

#include "base/base.h"

struct leader {
    uint32_t id; /* of its `location` record */
    double gain; /* forecast at a speedup of 50%, for the progress point that it helps most */
};

/* Reads a profile of one run from the file's start, and so moves the offset of `fd`. Returns how many sure
 * gains it found, best first and no more than `most`, or a negative errno. With a poor fidelity, or no
 * recording, nothing is sure. */
int leaders_read(int fd, struct leader *leaders, size_t most, struct error *error);
