/* The messages between the worker and causald-protocols, in the form of daemon/symbols/protocol.h. */
#pragma once

#include "daemon/symbols/protocol.h"

enum labeller_question {
    ASK_PARTS,   /* BATCH_TYPE -> PARTS_TYPE */
    ASK_PROGRAM, /* (), with an executable or a script of the target -> () */
};

/* whether it follows a gap, chunks, their bytes */
#define BATCH_TYPE "(bayay)"
/* parts, and the new labels: name, protocol, opaque */
#define PARTS_TYPE "(aya(ssb))"
