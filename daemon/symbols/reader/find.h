/* From what a user types to code, and to the places where a probe counts each execution once. */
#pragma once

#include "daemon/symbols/reader/places.h"

int find_function(struct binary *binary, const char *name, bool detailed, struct symbols_match *match,
                  struct error *error);
int find_line(struct binary *binary, const char *file, unsigned line, struct symbols_match *match,
              struct error *error);

struct symbols_match match_new(void);
#define auto_match __attribute__((cleanup(symbols_match_clear))) struct symbols_match
/* Merges the ranges, and moves the entries to where a probe can go. */
void match_finish(struct binary *binary, bool detailed, struct symbols_match *match);
