/* What the sampler and the reader share about a HotSpot JVM. */
#pragma once

#include "model/mix.h"

#include <linux/types.h>

#define HOTSPOT_HEAPS 4

/* A part of the code cache. It is cut into segments, and `map` has a byte for each, which says how many
 * segments to go back towards the start of its block. A block holds one blob: a compiled method, or stubs. */
struct hotspot_heap {
    __u64 low, high, map;
};

/* The words of its struct runtime_facts. */
struct hotspot_facts {
    struct hotspot_heap heaps[HOTSPOT_HEAPS];
    __u64 interpreter_low, interpreter_high;
    __u64 entry_return; /* in the stub through which native code calls Java */
    __u64 segment_shift;

    /* Sizes of the JVM's structures */
    __u64 block_size, nmethod_size, const_method_size, pool_size;

    /* Offsets in them */
    __u64 blob_header_size, blob_frame_size;
    __u64 nmethod_id, nmethod_stubs, nmethod_original_pc;
    __u64 method_const, const_pool, const_code_size, const_name, const_signature;
    __u64 pool_class, class_name, symbol_hash;
};

/* A frame's two words:
 *
 *     compiled      the nmethod                       HOTSPOT_DETAIL(its id, the distance to the pc | flags)
 *     interpreted   the Method | HOTSPOT_INTERPRETED   HOTSPOT_MARK | the bytecode's index
 *
 * Memory is reused when code is dropped, or a class unloaded or redefined. The id and the mark tell such
 * frames apart. */
#define HOTSPOT_INTERPRETED 1
#define HOTSPOT_DETAIL(identity, position) ((__u64)(identity) << 32 | (__u32)(position))
#define HOTSPOT_INNERMOST (1U << 31) /* the pc is that of an instruction, and not within a call */
#define HOTSPOT_AT_EDGE (1U << 30)   /* the frame is being made or left, so nothing inlined runs */
#define HOTSPOT_DISTANCE (HOTSPOT_AT_EDGE - 1)

/* A class that is loaded again may have every part at its old address, and the JVM numbers no loads. So the
 * mark is made of the random halves of the hashes of two Symbols, the class's name and the method's, and of
 * the method's shape. The sampler reads a hash as 0 if its page is not mapped in. */
#define HOTSPOT_MARK(class_hash, name_hash, shape)                                                           \
    ((__u64)((class_hash) >> 16) << 48 | (__u64)((name_hash) >> 16) << 32 | ((shape)&0xffff0000))
#define HOTSPOT_MARK_CLASS 0xffff000000000000
#define HOTSPOT_MARK_NAME 0xffff00000000
#define HOTSPOT_INDEX 0xffff

/* `lines` are the four bytes after the bytecodes, where the table of lines begins. */
SHARED __u32 hotspot_shape(__u64 pool, __u16 signature, __u16 code_size, __u32 lines)
{
    return mix(pool, (__u64)lines << 32 | (__u32)signature << 16 | code_size);
}
