/* Opening others' files safely, saving files, and removing folders. A failure is a negative errno. */
#pragma once

#include "base/base.h"

#include <sys/stat.h>

/* open() with `root` as "/", unless that is AT_FDCWD. */
int open_in_root(int root, const char *path, int flags);

/* These two open only a regular file, for reading: -EISDIR, -ENODATA if it is empty, or else -EMEDIUMTYPE. */
int open_regular_in_root(int root, const char *path);
int reopen_regular(int located); /* an O_PATH descriptor */

/* The file gets all of the bytes, or stays as it was. It has just the mode, and the owner, of `like`. */
int file_save(const char *path, const void *bytes, size_t size, const struct stat *like);
#define FILE_OWN(mode) (&(struct stat){.st_mode = (mode), .st_uid = -1, .st_gid = -1})

/* The file that a user names with -o, which may also be a pipe, a device, or a file that cannot be replaced.
 */
struct output {
    const char *path;
    int fd;
    bool is_new; /* and still empty */
};

/* Opens or creates the file, but leaves what it holds. Close it also after a failure. */
int output_open(struct output *output, const char *path);

/* As file_save(), and it keeps its mode, owner and links. */
int output_save(struct output *output, const void *bytes, size_t size);

/* Removes a new file that nothing was saved to. */
void output_close(struct output *output);

/* Removes a folder with all that is in it. */
int folder_remove(const char *path);
