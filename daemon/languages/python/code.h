/* Names a frame from its code object. */
#pragma once

#include "daemon/languages/language.h"
#include "daemon/languages/python/versions.h"

/* As a reader's describe(). Code is read once for all processes of a job. That fails without a version, if
 * the object has been freed, or if another has taken its place. */
bool python_describe_code(const struct remote *remote, const struct python_version *version,
                          struct managed_frame frame, GArray *places);

/* What the sampler would make of the frame at that address. */
struct managed_frame python_frame_at(const struct remote *remote, const struct python_version *version,
                                     uint64_t frame);

/* A str object as UTF-8, or NULL.  */
char *python_read_text(const struct remote *remote, const struct python_layout *layout, uint64_t object,
                       uint32_t *hash);
