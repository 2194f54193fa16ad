/* A virtual thread that has left its carrier keeps its frames in *chunks* on the heap. This walks them as
 * bpf/languages/hotspot.h walks a thread's stack, and so gives the same two words for each. */
#pragma once

#include "daemon/languages/hotspot/jvm.h"

/* What was found at return addresses. Code may be replaced, so it should be emptied now and then. */
GHashTable *chunk_cache_new(void);

/* `words` begin two before the innermost frame, and end with the outermost. Appends struct managed_frame, and
 * returns false if they are no frames. */
bool chunk_walk(const struct remote *remote, const struct jvm *jvm, GHashTable *cache, const uint64_t *words,
                size_t count, GArray *frames);
