/* Writes the ledger's table of waits to the profile, with names for its addresses. */
#pragma once

#include "daemon/engine/sites.h"
#include "daemon/engine/writer.h"
#include "daemon/ledger/ledger.h"

/* Also empties the table. */
void waits_write(struct ledger *ledger, struct sites *sites, struct writer *writer);
