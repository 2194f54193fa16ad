/* What the target's processes execute. Arguments may hold secrets, so only those that name a file which
 * exists reach the profile. */
#pragma once

#include "daemon/worker/target/session.h"

struct commands {
    struct session *session;
    GQueue unwritten;
    GHashTable *unstarted; /* the same by their numbers, until they have a thread */
    uint32_t count;
    int root; /* folder of the last process that could be asked for it, or -1 */
};

void commands_init(struct commands *commands, struct session *session);
void commands_clear(struct commands *commands);

/* Returns its number. */
uint32_t commands_add(struct commands *commands, const struct command_record *record);

/* The program's name, which lasts until the next call of commands_record(). */
const char *commands_program(const struct commands *commands, uint32_t number);
/* Its first thread has this id in the recording. */
void commands_start(struct commands *commands, uint32_t number, uint32_t thread);

/* The next `command` record, or NULL. One is kept back until it has had time to open its files, unless this
 * is the `last` chance. */
json_t *commands_record(struct commands *commands, bool last);
