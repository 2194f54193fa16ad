/* Gives a round its build. Rounds of one release sample different files, so no hash of a round's own could
 * name it. A round joins the newest build that none of its parts contradicts, or else begins one. */
#pragma once

#include "base/base.h"

#include <jansson.h>

/* Moves "parts" from the digest to the record, and sets the "build" of both. `rounds` are the earlier
 * records, oldest first. */
void builds_assign(json_t *record, json_t *digest, const json_t *rounds);
