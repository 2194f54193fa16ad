/* Splits SQL into tokens. Wherever a server's settings could make it read a quote otherwise, the text ends.
 */
#pragma once

#include "daemon/protocols/sql.h"

enum token_kind {
    TOKEN_END,
    TOKEN_LOST, /* the rest is cut, or cannot be read safely */
    TOKEN_WORD,
    TOKEN_QUOTED, /* a name, without its quotes */
    TOKEN_VALUE,  /* a literal or a parameter, without its text */
    TOKEN_SIGN,
};

struct token {
    enum token_kind kind;
    struct view text;
};

/* Takes the next one from the text. */
struct token sql_token(enum dialect dialect, struct view *text);
