/* A Java method's name, source file and lines, from the JVM's record of it. */
#pragma once

#include "daemon/languages/hotspot/jvm.h"

#define METHOD_ENTRY (-1) /* as the index of a bytecode */

/* Adds the place of one bytecode. False if there is no method at that address. */
bool method_add_place(const struct remote *remote, const struct jvm *jvm, uint64_t method, int64_t bytecode,
                      GArray *places);

/* Whether it is still the method whose HOTSPOT_MARK the sampler saw. */
bool method_has_mark(const struct remote *remote, const struct jvm *jvm, uint64_t method, uint64_t mark);
uint64_t method_mark(const struct remote *remote, const struct jvm *jvm, uint64_t address);
