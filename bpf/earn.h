/* Keeps the shares for model/trials/running.h. */
#pragma once

#include "bpf/state.h"
#include "model/trials/running.h"

/* Direct-mapped. A share that is pushed out is learnt again, and meanwhile samples earn in full. */
#define SHARE_SLOTS 65536
MAP(shares, BPF_MAP_TYPE_ARRAY, SHARE_SLOTS, __u32, struct share, 0);

static __always_inline struct share *share_slot(__u32 tag)
{
    __u32 index = tag % SHARE_SLOTS;
    return bpf_map_lookup_elem(&shares, &index);
}
