/* Tells one release of a class from another, by the constants and bytecodes that the JVM has loaded. */
#pragma once

#include "daemon/languages/hotspot/jvm.h"

/* By its constant pool. It is the same in each run on one version of the JVM; 0 if it cannot be read. */
uint32_t digest_of_class(const struct remote *remote, const struct jvm *jvm, uint64_t pool);
