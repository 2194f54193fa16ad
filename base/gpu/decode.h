/* Questions to causald-gpu-decoder, the sandboxed child that parses GPU code. Each starts a child of its own,
 * so a crash or a hang costs only that answer.
 *
 *   objects                 an "object" record for each code object
 *   disasm {arch, kernel}   the same for those that match, each followed by its "function" records
 *   lookup {addresses}      the first object, and a "place" record for each address
 *   symbol {name}           a "symbol" record with the address of what a host binary exports
 *   demangle {name}         a "name" record; needs no image
 *
 * docs/gpu.md lists the keys. */
#pragma once

#include "base/child.h"
#include "base/gpu/image.h"

/* The record is lent, and comes from a child that may have been subverted. */
typedef void gpu_record_fn(void *context, json_t *record);

/* Takes the reference to `parameters`. Records may have come before an error. */
int gpu_decode(const char *command, const struct gpu_image *image, json_t *parameters, gpu_record_fn *take,
               void *context, struct error *error);

/* The same, with the records of one type as an array. */
int gpu_decode_all(const char *command, const struct gpu_image *image, json_t *parameters, const char *type,
                   json_t **records, struct error *error);

/* Starts a helper, with what it needs of the environment to find its library. */
int gpu_helper_spawn(const char *name, const char *argument, struct child **child, struct error *error);
