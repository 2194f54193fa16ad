/* Finds the parts of a build that are no binary: the script that a process was started with, and the files
 * and classes that its samples show. It also tells of a process that replaces its program. */
#pragma once

#include "daemon/worker/location/sites.h"
#include "daemon/worker/target/writer.h"

struct releases {
    GHashTable *known; /* the texts of all `part` records, and the files of libraries */
    json_t *unwritten;
    bool replaced; /* the target has become another program, whose samples do not count */
};

void releases_init(struct releases *releases);
void releases_clear(struct releases *releases);

/* `stack` holds struct site. Returns false if the process has replaced the program that was being profiled.
 */
bool releases_note(struct releases *releases, struct process *process, const GPtrArray *stack);
void releases_write(struct releases *releases, struct writer *writer);

/* The path of the script that a runtime was started with, or NULL. Free it. */
char *releases_script(const struct process *process);
