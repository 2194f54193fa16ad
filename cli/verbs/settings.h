/* The OPTIONS that `experiment start` and `run` share. */
#pragma once

#include "base/options.h"
#include "cli/client/target.h"

/* As typed. Start with zeros. */
struct settings {
    struct options options; /* a list that was not given is NULL */
    struct target target;
    char **latency;
    char *mode, *method, *endpoints, *speedups, *max_slowdown;
    gboolean until_sure, gpu_debug;
    char *output;
};

void settings_clear(struct settings *settings);
#define auto_settings __attribute__((cleanup(settings_clear))) struct settings

/* All but the target's options and --duration, whose help differs. */
void settings_add_options(GOptionContext *context, struct settings *settings);

/* The options as a request has them, checked as the daemon will. Without a duration, they get the method's.
 */
int settings_to_json(struct settings *settings, json_t **json, struct error *error);
