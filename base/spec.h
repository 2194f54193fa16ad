/* The spelling of progress points and locations. */
#pragma once

#include "base/base.h"

enum spec_kind {
    SPEC_FUNCTION, /* name */
    SPEC_LINE,     /* name is the tail of a path; line */
    SPEC_USDT,     /* provider, name; points only */
    SPEC_SYSCALL,  /* name; points only */
    SPEC_TREE,     /* name is a function, with all that it calls; locations only */
    SPEC_WAIT,     /* name is a function, for the waits entered from within it; locations only */
    SPEC_PROCESS,  /* name is a program, perhaps with a file; locations only */
    SPEC_GPU,      /* name; locations only */
};

struct spec {
    enum spec_kind kind;
    char *provider;
    char *name;
    unsigned line;
};

int spec_parse_point(const char *text, struct spec *spec, struct error *error);
int spec_parse_location(const char *text, struct spec *spec, struct error *error);
void spec_clear(struct spec *spec);
#define auto_spec __attribute__((cleanup(spec_clear))) struct spec

/* The full name of a systemd unit: one without a type is a service. Free it. */
char *spec_unit_name(const char *name);
