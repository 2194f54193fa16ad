/* The lines of a file that may be gzipped, within the limits on a profile's size. */
#pragma once

#include "base/base.h"

#include <zlib.h>

struct lines {
    gzFile file;
    const char *source;
    char *buffer;
    size_t start, end; /* what the buffer holds that has not been handed out */
    size_t total_bytes;
    size_t number; /* of the last line handed out */
    bool at_end;
    bool unterminated; /* the last line handed out had no line end */
    bool cut_short;    /* the compressed stream broke off */
};

/* Reads from the file's start; `fd` stays the caller's. */
int lines_open(struct lines *lines, int fd, const char *source, struct error *error);
void lines_close(struct lines *lines);

/* Returns 1 and the next line that is not blank, without its line end and a byte order mark, or 0
 * at the end. The line lasts until the next call. */
int lines_next(struct lines *lines, char **line, struct error *error);
