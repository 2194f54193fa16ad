/* Finds a JVM's virtual threads where a thread dump does: in the sets of the JDK's thread containers. */
#pragma once

#include "daemon/languages/hotspot/jvm.h"

/* Stands before the frames of one that waits for a monitor, which they do not show. */
#define VIRTUAL_AT_MONITOR 2

struct virtual_threads;

/* NULL if this JVM has none, or they cannot be read. Both arguments must outlive it. */
struct virtual_threads *virtual_threads_new(const struct remote *remote, const struct jvm *jvm);
void virtual_threads_free(struct virtual_threads *threads);

/* As a reader's look(). */
bool virtual_threads_look(struct virtual_threads *threads, GArray *tasks);
