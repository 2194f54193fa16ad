#include "daemon/languages/hotspot/chunk.h"

#include "daemon/languages/hotspot/method.h"
#include "daemon/languages/language.h"

#define MOST_HOPS 32
#define UNUSED_SEGMENT 0xff
#define MOST_FRAMES 256
#define LINK_WORDS 2 /* a frame pointer and a return address */

/* Words from an interpreted frame's pointer. In a chunk, what points into the stack is relative. */
enum {
    AT_CALLER_SP = 1,
    AT_METHOD = 3,
    AT_LOCALS = 7,
    AT_BYTECODE = 8,
};

struct known_frame {
    struct managed_frame frame; /* with a `code` of 0 for a stub */
    uint32_t words;
};

GHashTable *chunk_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static uint64_t blob_at(const struct remote *remote, const struct hotspot_facts *facts, uint64_t address)
{
    const struct hotspot_heap *heap = facts->heaps;
    while (address < heap->low || address >= heap->high)
        if (++heap == facts->heaps + HOTSPOT_HEAPS)
            return 0;
    uint64_t shift = facts->segment_shift % 32, segment = (address - heap->low) >> shift;
    for (unsigned hops = 0, back = 0; hops < MOST_HOPS && back != UNUSED_SEGMENT; hops++, segment -= back) {
        back = remote_number(remote, heap->map + segment, 1);
        if (!back)
            return heap->low + (segment << shift) + facts->block_size;
    }
    return 0;
}

static struct known_frame compiled_at(const struct remote *remote, const struct hotspot_facts *facts,
                                      uint64_t address)
{
    uint64_t blob = blob_at(remote, facts, address);
    struct known_frame known = {.words = remote_number(remote, blob + facts->blob_frame_size, sizeof(int))};
    if (remote_number(remote, blob + facts->blob_header_size, sizeof(uint16_t)) == facts->nmethod_size)
        known.frame = (struct managed_frame){
            blob,
            HOTSPOT_DETAIL(remote_number(remote, blob + facts->nmethod_id, sizeof(int)),
                           (address - blob) & HOTSPOT_DISTANCE),
            false};
    return known;
}

static struct known_frame interpreted_at(const struct remote *remote, const struct jvm *jvm, uint64_t method,
                                         uint64_t bytecode)
{
    uint64_t code = remote_word(remote, method + jvm->facts.method_const) + jvm->facts.const_method_size;
    uint64_t index = bytecode ? bytecode - code : 0;
    return (struct known_frame){
        {method | HOTSPOT_INTERPRETED, method_mark(remote, jvm, method) | index, false},
        index <= HOTSPOT_INDEX};
}

bool chunk_walk(const struct remote *remote, const struct jvm *jvm, GHashTable *cache, const uint64_t *words,
                size_t count, GArray *frames)
{
    /* The interpreter moves its caller's stack pointer, whose frame is still counted from the old one. */
    for (uint64_t sp = LINK_WORDS, unmoved = sp; sp + LINK_WORDS < count && frames->len < MOST_FRAMES;) {
        uint64_t address = words[sp - 1] - 1, fp = sp - LINK_WORDS + words[sp - LINK_WORDS];
        bool interpreted = address >= jvm->facts.interpreter_low && address < jvm->facts.interpreter_high;
        if (interpreted && (fp < sp + AT_BYTECODE || fp >= count))
            return false;
        void *key =
            GSIZE_TO_POINTER(interpreted ? words[fp - AT_BYTECODE] ?: words[fp - AT_METHOD] : address);
        struct known_frame *known = g_hash_table_lookup(cache, key);
        if (!known) {
            known = g_new(struct known_frame, 1);
            *known = interpreted ? interpreted_at(remote, jvm, words[fp - AT_METHOD], words[fp - AT_BYTECODE])
                                 : compiled_at(remote, &jvm->facts, address);
            g_hash_table_insert(cache, key, known);
        }
        uint64_t next = interpreted ? fp + LINK_WORDS : unmoved + known->words;
        if (!known->words || next <= sp || next > UINT32_MAX)
            return false;
        if (known->frame.code)
            g_array_append_val(frames, known->frame);
        if (interpreted && fp + words[fp - AT_LOCALS] + 1 >= count)
            break;
        unmoved = interpreted ? fp + words[fp - AT_CALLER_SP] : next;
        sp = next;
    }
    return true;
}
