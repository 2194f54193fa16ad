/* Where one process's waves were found, counted by address and named by the decoder. */
#pragma once

#include "base/json.h"

#include <sys/types.h>

struct gpu_hotspots;

struct gpu_hotspots *gpu_hotspots_new(pid_t pid);
void gpu_hotspots_free(struct gpu_hotspots *hotspots);

/* Keeps the decoders in step with a list of gpu_waves_objects(). What was counted under the list before is
 * first appended to `records`. */
void gpu_hotspots_follow(struct gpu_hotspots *hotspots, const json_t *objects, json_t *records);

void gpu_hotspots_count(struct gpu_hotspots *hotspots, uint64_t pc);

/* Appends the counts so far as the profile's gpu_samples records, and forgets them. */
void gpu_hotspots_take(struct gpu_hotspots *hotspots, json_t *records);
