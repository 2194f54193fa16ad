/* Any bytes as a valid recording, and what must hold for every recording. The fuzzer shares this. */
#pragma once

#include "model/graph/graph.h"
#include "model/replay/forecast.h"

struct recording *chaos_recording(const uint8_t *bytes, size_t size);

/* What is wrong with its forecast, or NULL. */
const char *chaos_fault(const struct recording *recording);
