/* The answer to each of the worker's questions about an open binary. */
#pragma once

#include "daemon/symbols/protocol.h"
#include "daemon/symbols/reader/binary.h"

struct answer {
    int code;
    GVariant *value; /* floating; NULL on an error */
    struct error error;
};

void answer_question(struct binary *binary, enum question question, GVariant *arguments,
                     struct answer *answer);
