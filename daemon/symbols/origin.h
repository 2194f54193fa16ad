/* A process's view of the file system: its root and its owner's rights. A binary names its own debug files,
 * so they are opened from there, and never with the daemon's rights. Outlives the process. */
#pragma once

#include "base/files.h"

#include <sys/types.h>

struct origin;

/* NULL if the process has gone. */
struct origin *origin_new(pid_t pid);
struct origin *origin_ref(struct origin *origin);
void origin_unref(struct origin *origin);
bool origin_equal(const struct origin *a, const struct origin *b);

/* Runs `visit` in a thread with the origin's rights, or, for NULL, as nobody in the daemon's own root. It
 * returns a descriptor or a negative errno, and so does this: -ETIMEDOUT if a file system does not answer. */
typedef int origin_visitor(int root, const char *argument);
int origin_visit(struct origin *origin, origin_visitor *visit, const char *argument);

/* Only ever a regular file that starts as ELF. */
int origin_open_elf(struct origin *origin, const char *path);
