/* The memory of a small JVM, laid out unlike any real one, so that only its tables can lead the reader. Each
 * address is an offset in struct model_jvm. */
#pragma once

#include "daemon/languages/hotspot/hotspot.h"

#define MODEL_AT(member) offsetof(struct model_jvm, member)
#define MODEL_ID 77

/* shop.Till.run has inlined the other two. */
enum {
    MODEL_RUN,
    MODEL_SUM,
    MODEL_SORT,
    MODEL_METHODS
};

struct model_symbol {
    uint16_t length;
    char text[58];
    uint32_t hash;
};

struct model_method {
    uint64_t constant;
    struct model_constant {
        uint64_t pool;
        uint16_t flags, name, code_size, signature;
    } head;
    uint8_t code[40], lines[16];
    struct model_pool {
        uint64_t class, source, tags, length;
    } pool;
    uint64_t entries[5];
    uint8_t tags[4 + 5];
    struct model_class {
        uint64_t name, methods;
    } holder;
    uint64_t methods[2]; /* an array of one */
    struct model_symbol class, name, source, signature;
};

struct model_jvm {
    uint64_t null[8], block[2];
    struct model_nmethod {
        uint64_t method, code, scopes, fixed, changing;
        uint32_t id, code_offset, points, points_end, methods;
    } nmethod;
    uint8_t code[256];
    struct model_point {
        uint32_t scope;
        int32_t pc;
    } points[6];
    uint8_t scopes[32];
    uint64_t method_list[MODEL_METHODS];
    struct model_method methods[MODEL_METHODS];

    uint64_t version, entry_return, queue_at, list_at;
    struct model_queue {
        uint64_t buffer, limit, end;
    } queue;
    struct model_list {
        uint64_t length, data, heap;
    } list;
    struct model_heap {
        uint64_t memory[2], map[2], shift;
    } heap;

    uint64_t variables[16];
    struct model_entry {
        uint64_t is_static, value, field, name;
    } entries[3][64];
    char names[2560];
};

/* Where `scopes` has each chain. */
enum {
    MODEL_IN_RUN = 1,
    MODEL_IN_SUM = 8,
    MODEL_IN_RUN_LATER = 16,
    MODEL_IN_SORT = 24
};

void model_jvm_init(struct model_jvm *jvm, unsigned version);
void model_symbol_set(struct model_symbol *symbol, const char *text);

/* Attaches, and returns "FUNCTION@FILE:LINE" for each place with "*" after the application's. Or else "gone",
 * or attach's errno and message. Free it. */
char *model_jvm_describe(const struct model_jvm *jvm, struct managed_frame frame);
/* The same, with "FULL_NAME DIGEST" for each place. */
char *model_jvm_identify(const struct model_jvm *jvm, struct managed_frame frame);
