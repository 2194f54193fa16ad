/* Writes the ledger's table of waits to the profile, with names for its addresses. */
#pragma once

#include "daemon/worker/location/sites.h"
#include "daemon/worker/target/writer.h"
#include "model/trials/ledger.h"

/* Also empties the table. */
void waits_write(struct ledger *ledger, struct sites *sites, struct writer *writer);
