/* The file that a user names with -o. It gets all of its new contents, or keeps its old ones.
 * Each call returns 0 or a negative errno. */
#pragma once

#include "base/base.h"

struct output {
    const char *path;
    int fd;
    bool is_new; /* and still empty */
};

/* Opens or creates the file, but leaves what it holds. Close it also after a failure. */
int output_open(struct output *output, const char *path);

/* Gives it all of the file `from`. */
int output_save(struct output *output, int from);

/* Removes a new file that nothing was saved to. */
void output_close(struct output *output);
