/* The decoder's answers, one function for each command of base/gpu/decode.h. */
#pragma once

#include "daemon/gpu/decoder/comgr.h"

struct question {
    const json_t *request;
    GBytes *bytes; /* of the image */
    struct comgr *comgr;
};

typedef int answer_fn(const struct question *question, struct error *error);

answer_fn answer_objects, answer_disasm, answer_lookup; /* about code objects */
answer_fn answer_symbol, answer_demangle;               /* about names */

/* Takes the reference. Ends the process if the parent has gone. */
void answer_send(json_t *record);

/* A symbol's name for people, without its parameters. Free it. */
char *answer_readable_name(const char *symbol);
