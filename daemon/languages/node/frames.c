#include "daemon/languages/node/frames.h"

#include "daemon/languages/node/positions.h"

#define PAGE_BYTES 4096
#define INSTRUCTIONS_ALIGNMENT 16
#define INSTRUCTIONS_CODE 8
#define MOST_CODE_BYTES (1 << 20)
#define PROLOGUE_BYTES 32
#define CODE_INSTRUCTIONS 32
#define SHARED_DATA 8
#define BYTES_START 16

struct code {
    uint64_t offset; /* of the address that it was found by */
    uint64_t data;   /* what deoptimisation needs; or, for baseline code, the bytecode */
    uint64_t table;  /* of source positions; or, for baseline code, of offsets in the bytecode */
};

struct inlining {
    uint64_t position; /* of the call */
    int32_t literal;   /* the callee's index among the literals; -1: the optimised function itself */
};

/* Node 20 has one more field before those of struct code, and keeps a bytecode's positions in another. */
static bool is_old(const struct layout *layout)
{
    return layout->instructions_start < CODE_INSTRUCTIONS;
}

/* The Code object, if an InstructionStream with these two words begins at the address. */
static uint64_t code_of_header(const struct functions *functions, uint64_t address, const uint64_t *words)
{
    const struct remote *remote = functions->remote;
    uint64_t code = words[INSTRUCTIONS_CODE / sizeof(uint64_t)];
    bool fits = V8_IS_OBJECT(words[0]) && V8_IS_OBJECT(code) && !((words[0] | code) >> V8_ADDRESS_BITS) &&
                heap_field(remote, code, CODE_INSTRUCTIONS) == address + 1 &&
                heap_type(remote, address + 1) == functions->layout->instructions_type &&
                heap_type(remote, code) == functions->layout->code_type;
    return fits ? code : 0;
}

static bool read_code(const struct functions *functions, uint64_t object, uint64_t offset, struct code *code)
{
    const struct remote *remote = functions->remote;
    uint64_t first = is_old(functions->layout) ? 16 : 8;
    if (offset >= (uint32_t)heap_field(remote, object, functions->layout->code_size))
        return false;
    *code = (struct code){offset, heap_field(remote, object, first),
                          heap_field(remote, object, first + sizeof(uint64_t))};
    return true;
}

/* A function does not lead to the code that a frame runs: that may be an older version, or one made for a
 * loop that was already running. But each piece of code has a header before it, which is searched for. */
static bool find_code(const struct functions *functions, uint64_t address, struct code *code)
{
    uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
    for (uint64_t page = address - address % PAGE_BYTES;
         address - page < MOST_CODE_BYTES && remote_read(functions->remote, page, words, sizeof(words));
         page -= PAGE_BYTES) {
        for (uint64_t at = PAGE_BYTES; at;) {
            at -= INSTRUCTIONS_ALIGNMENT;
            uint64_t start = page + at + functions->layout->instructions_start;
            uint64_t object =
                start <= address ? code_of_header(functions, page + at, words + at / sizeof(uint64_t)) : 0;
            if (object)
                return read_code(functions, object, address - start, code);
        }
    }
    return false;
}

/* 0 unless it is optimised code. */
static uint64_t owner_of(const struct functions *functions, const struct code *code)
{
    const struct layout *layout = functions->layout;
    if (heap_type(functions->remote, code->data) == layout->bytecode_type)
        return 0;
    return heap_unwrap(functions->remote, heap_element(functions->remote, code->data, layout->deopt_shared),
                       layout->shared_type);
}

static bool add_optimised(struct functions *functions, const struct code *code, uint64_t owner,
                          GArray *places)
{
    const struct remote *remote = functions->remote;
    const struct layout *layout = functions->layout;
    g_autoptr(GBytes) table = heap_bytes(remote, code->table, BYTES_START);
    g_autoptr(GBytes) inlinings = NULL;
    uint64_t position = positions_find(layout, table, (int64_t)code->offset);
    for (int depth = 0; position_inlining(position) >= 0; depth++) {
        if (!inlinings)
            inlinings =
                heap_bytes(remote, heap_element(remote, code->data, layout->deopt_inlinings), BYTES_START);
        size_t size, index = position_inlining(position);
        const struct inlining *calls = g_bytes_get_data(inlinings, &size);
        if (index >= size / sizeof(*calls) || depth == PLACES_PER_FRAME)
            return false;
        const struct inlining *call = &calls[index];
        uint64_t literals = heap_element(remote, code->data, layout->deopt_literals);
        uint64_t callee = call->literal < 0 ? owner : heap_element(remote, literals, (uint64_t)call->literal);
        if (!functions_add_place(functions, callee, position_in_script(position), places))
            return false;
        position = call->position;
    }
    return functions_add_place(functions, owner, position_in_script(position), places);
}

static int32_t position_at_bytecode(const struct functions *functions, uint64_t bytecode, int64_t offset)
{
    uint64_t array = heap_field(functions->remote, bytecode, is_old(functions->layout) ? 32 : 24);
    g_autoptr(GBytes) table = heap_bytes(functions->remote, array, BYTES_START);
    return position_in_script(positions_find(functions->layout, table, offset));
}

/* 0 for a built-in function. */
static uint64_t bytecode_of(const struct functions *functions, uint64_t shared)
{
    return heap_unwrap(functions->remote, heap_field(functions->remote, shared, SHARED_DATA),
                       functions->layout->bytecode_type);
}

static int32_t position_in_baseline(const struct functions *functions, const struct code *code)
{
    const struct layout *layout = functions->layout;
    g_autoptr(GBytes) table = heap_bytes(functions->remote, code->table, BYTES_START);
    g_autoptr(GBytes) bytecode = heap_bytes(functions->remote, code->data, layout->bytecode_start);
    if (!layout->bytecode_count)
        return NO_POSITION;
    return position_at_bytecode(functions, code->data,
                                positions_in_bytecode(layout, table, bytecode, code->offset));
}

static bool describe_generated(struct functions *functions, union v8_frame frame, GArray *places)
{
    uint64_t shared = frame.shared;
    struct code code;
    bool found = frame.code_check == v8_code_check(remote_word(functions->remote, frame.at)) &&
                 find_code(functions, frame.at, &code);
    uint64_t owner = found ? owner_of(functions, &code) : 0;
    /* Anywhere else, another function's code has come to the address since the sample. */
    bool frameless = frame.kind == V8_FRAME_INNERMOST && owner && (!shared || code.offset < PROLOGUE_BYTES);
    if (owner && (owner == shared || frameless)) {
        if (!add_optimised(functions, &code, owner, places))
            g_array_set_size(places, 0);
        else if (owner == shared)
            return true;
    }
    /* What is left without a function is a regular expression, or other code that works for its caller. */
    if (!shared)
        return true;
    bool baseline = found && !owner && code.data && code.data == bytecode_of(functions, shared);
    return functions_add_place(functions, shared,
                               baseline ? position_in_baseline(functions, &code) : NO_POSITION, places);
}

bool frames_describe(struct functions *functions, union v8_frame frame, GArray *places)
{
    if (frame.kind == V8_FRAME_WASM) {
        places_add(places, (struct managed_place){.role = PLACE_LIBRARY, .function = "WebAssembly"});
        return true;
    }
    if (frame.shared && !functions_check(functions, frame.shared, frame.shared_check))
        return false;
    if (frame.kind != V8_FRAME_BYTECODE)
        return describe_generated(functions, frame, places);
    /* The interpreter counts from the pointer to its bytecode. */
    int64_t offset = (int64_t)frame.at + 1 - functions->layout->bytecode_start;
    int32_t position = position_at_bytecode(functions, bytecode_of(functions, frame.shared), offset);
    return functions_add_place(functions, frame.shared, position, places);
}
