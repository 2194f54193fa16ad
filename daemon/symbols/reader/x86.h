/* Steps through x86-64 instructions. */
#pragma once

#include "daemon/symbols/reader/binary.h"

#include <capstone/capstone.h>

struct decoder {
    csh handle;
    cs_insn *instruction;
    const cs_x86 *x86;
    const uint8_t *bytes;
    size_t left;
    uint64_t next;
};

static inline void decoder_clear(struct decoder *decoder)
{
    cs_free(decoder->instruction, 1);
    cs_close(&decoder->handle);
}
#define auto_decoder __attribute__((cleanup(decoder_clear))) struct decoder

struct decoder decoder_for(const struct binary *binary, struct range code);
/* False at the end, or with `left` above 0 at an unknown instruction. */
bool decoder_next(struct decoder *decoder);
enum flow decoder_flow(const struct decoder *decoder);
