/* Fixed lists of words. What is not in one never becomes part of a label. */
#pragma once

#include "daemon/protocols/view.h"

#define WORD_MOST_BYTES 40

struct words {
    const char *text; /* the words, with white space between them */
    GHashTable *set;  /* made at the first use */
};

/* The list's own spelling of a word in any case, or NULL. A cut word is in no list. */
const char *words_find(struct words *words, struct view word);
