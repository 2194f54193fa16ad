/* Function names as people type them: their parts, and which ones a mistyped name may have meant. */
#pragma once

#include <glib.h>

#define SPELLING_MAX_GUESSES 3

/* The name without its template arguments. Free it. */
char *spelling_without_arguments(const char *name);

/* The fewest edits that turn the start of one name into that of the other, whatever the case. */
unsigned spelling_distance(const char *a, const char *b);

/* The names that come nearest to a wanted one. They must outlive it. */
struct guesses {
    const char *names[SPELLING_MAX_GUESSES + 1]; /* ends with NULL */
    unsigned edits;                              /* the same for all */
};

/* Keeps the name if it is a likely slip for the wanted one, also without its namespaces and arguments. */
void spelling_offer(struct guesses *guesses, const char *wanted, const char *name);

/* "did you mean 'a' or 'b'?", or NULL if there is no guess. Free it. */
char *spelling_question(const struct guesses *guesses);
