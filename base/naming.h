/* Which function a typed name means. A full name goes before a short one, and the program's own function
 * before a library's. The instances of a template are one function, and so is a Rust function with its
 * closures, of which the body of an `async fn` is one. */
#pragma once

#include "base/base.h"

struct naming {
    const char *wanted;
    unsigned rank;    /* of the best so far; 0 if none fits */
    GPtrArray *stems; /* the functions with that rank */
};

void naming_clear(struct naming *naming);
#define auto_naming __attribute__((cleanup(naming_clear))) struct naming

/* Whether it could mean that name, were there no better. */
bool naming_fits(const struct naming *naming, const char *name);
void naming_offer(struct naming *naming, const char *name, bool is_own);

/* Once all are offered. Fails with -ENOTUNIQ if it could mean several. */
int naming_check(const struct naming *naming, struct error *error);
bool naming_means(const struct naming *naming, const char *name);

/* How many of Rust's closures deep the name lies in its function. */
unsigned naming_closures(const char *name);
