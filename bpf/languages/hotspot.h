/* Unwinds HotSpot's code cache on x86-64. Compiled methods keep no frame pointer, but the header before each
 * has its frame's size. The interpreter does keep one, and its frames name their methods. */
#pragma once

#include "bpf/walk.h"
#include "causald/hotspot.h"

#define HOTSPOT_MOST_HOPS 32 /* back through a heap's map; each passes up to 254 segments */
#define HOTSPOT_UNUSED_SEGMENT 0xff
#define HOTSPOT_STUB_WORDS 32   /* what a stub may have pushed */
#define HOTSPOT_STUB_FRAME 4096 /* the same in bytes, if it keeps a frame pointer */

/* From an interpreted frame's pointer */
#define HOTSPOT_CALLER_SP (-8)
#define HOTSPOT_METHOD (-24)
#define HOTSPOT_BYTECODE (-64)

/* Instructions, as little-endian numbers */
#define X86_PUSH_BP 0x55
#define X86_POP_BP 0x5d
#define X86_CALL 0xe8
#define X86_SUB_SP_BYTE 0xec8348
#define X86_SUB_SP_LONG 0xec8148
#define X86_SP_TO_BP 0xec8b48
#define X86_SP_TO_BP_TOO 0xe58948
#define X86_SAVE_BP_NEAR 0x246c8948
#define X86_SAVE_BP_FAR 0x24ac8948

/* 0 if the page is absent. */
#define HOTSPOT_READ(type, address)                                                                          \
    ({                                                                                                       \
        type read_value;                                                                                     \
        bpf_probe_read_user(&read_value, sizeof(read_value), (const void *)(address));                       \
        read_value;                                                                                          \
    })

static __always_inline const struct hotspot_heap *hotspot_heap_of(const struct hotspot_facts *jvm,
                                                                  __u64 address)
{
    for (int i = 0; i < HOTSPOT_HEAPS; i++)
        if (address >= jvm->heaps[i].low && address < jvm->heaps[i].high)
            return &jvm->heaps[i];
    return NULL;
}

static __always_inline bool hotspot_interprets(const struct hotspot_facts *jvm, __u64 address)
{
    return address >= jvm->interpreter_low && address < jvm->interpreter_high;
}

/* How far the address lies past the start of its blob; 0 if it is in none, and -1 outside the code cache. */
__noinline int hotspot_find_blob(__u64 address)
{
    const struct walk *walk = walk_here();
    const struct hotspot_facts *jvm = walk ? walk_facts(walk) : NULL;
    const struct hotspot_heap *heap = jvm ? hotspot_heap_of(jvm, address) : NULL;
    if (!heap)
        return -1;
    __u64 shift = jvm->segment_shift % 32, segment = (address - heap->low) >> shift;
    for (int hops = 0; hops < HOTSPOT_MOST_HOPS; hops++) {
        __u8 back = HOTSPOT_READ(__u8, heap->map + segment);
        if (!back)
            return (address - heap->low - (segment << shift) - jvm->block_size) & HOTSPOT_DISTANCE;
        if (back == HOTSPOT_UNUSED_SEGMENT)
            break;
        segment -= back;
    }
    return 0;
}

/* Whether Java code or a stub could return there. The interpreter pushes its return addresses itself. */
__noinline int hotspot_returns_to(__u64 address)
{
    const struct walk *walk = walk_here();
    const struct hotspot_facts *jvm = walk ? walk_facts(walk) : NULL;
    if (!jvm || !hotspot_heap_of(jvm, address))
        return false;
    if (hotspot_interprets(jvm, address))
        return true;
    __u64 before = user_word(address - sizeof(before));
    bool calls_register = (before >> 48 & 0xf8ff) == 0xd0ff;
    return calls_register || (__u8)(before >> 24) == X86_CALL;
}

/* Goes to the caller whose address lies just below `sp`. */
static __always_inline int hotspot_leave(struct walk *walk, __u64 sp, __u64 fp)
{
    __u64 address = user_word(sp - RETURN_ADDRESS_SIZE);
    if (sp <= walk->sp || !address)
        return STEP_END;
    walk->ip = address - 1;
    walk->sp = sp;
    walk->fp = fp;
    return STEP_TAKEN;
}

/* Stubs have no frame, or a frame pointer, or have only pushed some registers. Their time is their caller's.
 */
__noinline int hotspot_leave_stub(void)
{
    struct walk *walk = walk_here();
    if (!walk)
        return STEP_END;
    __u64 sp = walk->sp, fp = walk->fp;
    if (sp % 16 && hotspot_returns_to(user_word(sp)))
        return hotspot_leave(walk, sp + 8, fp);
    if (fp - sp < HOTSPOT_STUB_FRAME && hotspot_returns_to(user_word(fp + 8)))
        return hotspot_leave(walk, fp + 16, user_word(fp));
    for (int i = 0; !walk->steps && i < HOTSPOT_STUB_WORDS; i++, sp += 8)
        if (hotspot_returns_to(user_word(sp)))
            return hotspot_leave(walk, sp + 8, fp);
    if (!walk->steps)
        walk_add_address(walk, walk->ip);
    return STEP_END;
}

__noinline int hotspot_leave_interpreted(void)
{
    struct walk *walk = walk_here();
    const struct hotspot_facts *jvm = walk ? walk_facts(walk) : NULL;
    if (!jvm)
        return STEP_END;
    __u64 fp = walk->fp, method = user_word(fp + HOTSPOT_METHOD), saved = user_word(fp + HOTSPOT_BYTECODE);
    __u64 constant = user_word(method + jvm->method_const), code = constant + jvm->const_method_size;
    __u64 size = HOTSPOT_READ(__u16, constant + jvm->const_code_size);
    __u64 index = saved ? saved - code : 0; /* a native method has none */
    /* The frame is not made yet, or is left already. */
    if (fp + HOTSPOT_BYTECODE < walk->sp || !constant || index > size)
        return hotspot_leave_stub();
    /* The frame has it only as of the last call. */
    __u64 live = user_regs(bpf_get_current_task_btf())->r13 - code;
    if (!walk->steps && live < size)
        index = live;
    __u64 pool = user_word(constant + jvm->const_pool);
    __u64 class = user_word(user_word(pool + jvm->pool_class) + jvm->class_name);
    __u64 name =
        user_word(pool + jvm->pool_size + HOTSPOT_READ(__u16, constant + jvm->const_name) * sizeof(pool));
    __u32 shape = hotspot_shape(pool, HOTSPOT_READ(__u16, constant + jvm->const_signature), size,
                                HOTSPOT_READ(__u32, code + size));
    __u64 mark = HOTSPOT_MARK(HOTSPOT_READ(__u32, class + jvm->symbol_hash),
                              HOTSPOT_READ(__u32, name + jvm->symbol_hash), shape);
    if (!walk_add_managed(walk, method | HOTSPOT_INTERPRETED, mark | index))
        return STEP_END;
    int step = hotspot_leave(walk, fp + 16, user_word(fp));
    walk->sp = user_word(fp + HOTSPOT_CALLER_SP); /* the interpreter puts arguments and locals in between */
    return step;
}

enum hotspot_edge {
    HOTSPOT_WHOLE,
    HOTSPOT_BARE,       /* only the return address is there */
    HOTSPOT_BP_ONLY,    /* and the caller's frame pointer */
    HOTSPOT_BP_UNSAVED, /* all but that */
};

/* How much of the innermost frame is there. Frames are aligned to 16 bytes, and a call pushes 8. */
__noinline int hotspot_edge_at(__u64 ip, __u64 sp)
{
    if (sp % 16 && hotspot_returns_to(user_word(sp)))
        return HOTSPOT_BARE;
    __u64 before = user_word(ip - sizeof(before));
    __u32 next = HOTSPOT_READ(__u32, ip), three = next & 0xffffff;
    bool grows = three == X86_SUB_SP_BYTE || three == X86_SUB_SP_LONG;
    bool links = three == X86_SP_TO_BP || three == X86_SP_TO_BP_TOO;
    if ((__u8)next == X86_POP_BP || (before >> 56 == X86_PUSH_BP && (grows || links)) ||
        ((__u8)(before >> 32) == X86_PUSH_BP && grows))
        return HOTSPOT_BP_ONLY;
    if ((before >> 8 & 0xffffff) == X86_SUB_SP_LONG && (next == X86_SAVE_BP_NEAR || next == X86_SAVE_BP_FAR))
        return HOTSPOT_BP_UNSAVED;
    return HOTSPOT_WHOLE;
}

/* A frame that awaits deoptimisation returns to a handler among its method's stubs, and holds its real pc. */
static __always_inline __u32 hotspot_call_distance(const struct walk *walk, const struct hotspot_facts *jvm,
                                                   __u64 blob)
{
    __u64 distance = walk->ip - blob, stubs = HOTSPOT_READ(__u32, blob + jvm->nmethod_stubs);
    if (distance < stubs)
        return distance;
    __u64 original = user_word(walk->sp + HOTSPOT_READ(__u32, blob + jvm->nmethod_original_pc)) - 1 - blob;
    return original < stubs ? original : distance | HOTSPOT_AT_EDGE;
}

__noinline int hotspot_leave_blob(__u64 blob)
{
    struct walk *walk = walk_here();
    const struct hotspot_facts *jvm = walk ? walk_facts(walk) : NULL;
    if (!jvm)
        return STEP_END;
    __s32 words = HOTSPOT_READ(__s32, blob + jvm->blob_frame_size);
    bool is_method = HOTSPOT_READ(__u16, blob + jvm->blob_header_size) == jvm->nmethod_size;
    if (words <= 0 || (!is_method && !walk->steps))
        return hotspot_leave_stub();
    int edge = walk->steps ? HOTSPOT_WHOLE : hotspot_edge_at(walk->ip, walk->sp);
    if (is_method) {
        __u32 position = walk->steps ? hotspot_call_distance(walk, jvm, blob)
                                     : (walk->ip - blob) | (edge ? HOTSPOT_AT_EDGE : HOTSPOT_INNERMOST);
        if (!walk_add_managed(walk, blob,
                              HOTSPOT_DETAIL(HOTSPOT_READ(__u32, blob + jvm->nmethod_id), position)))
            return STEP_END;
    }
    if (edge == HOTSPOT_BARE)
        return hotspot_leave(walk, walk->sp + 8, walk->fp);
    /* A method may push a word for a moment. */
    __u64 sp = (walk->sp + 8) / 16 * 16 + (edge == HOTSPOT_BP_ONLY ? 2 : words) * sizeof(__u64);
    return hotspot_leave(walk, sp, edge == HOTSPOT_BP_UNSAVED ? walk->fp : user_word(sp - 16));
}

__noinline int hotspot_step(void)
{
    struct walk *walk = walk_here();
    const struct hotspot_facts *jvm = walk ? walk_facts(walk) : NULL;
    if (!jvm || (walk->in_code && walk->mapping.module))
        return STEP_NATIVE;
    if (hotspot_interprets(jvm, walk->ip))
        return hotspot_leave_interpreted();
    if (walk->ip + 1 == jvm->entry_return)
        return hotspot_leave(walk, walk->fp + 16, user_word(walk->fp));
    int distance = hotspot_find_blob(walk->ip);
    if (distance < 0)
        return STEP_NATIVE;
    return distance ? hotspot_leave_blob(walk->ip - distance) : hotspot_leave_stub();
}
