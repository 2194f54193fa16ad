#include "tests/unit/hotspot/model_jvm.h"

#include <sys/mman.h>
#include <unistd.h>

#define IN(type, member) offsetof(struct model_##type, member)

enum {
    FIELDS,
    TYPES,
    CONSTANTS
};

static const struct {
    const char *suffix;
    uint64_t value;
} variables[] = {
    {"Structs", MODEL_AT(entries[FIELDS])},         {"Types", MODEL_AT(entries[TYPES])},
    {"IntConstants", MODEL_AT(entries[CONSTANTS])}, {"Stride", sizeof(struct model_entry)},
    {"FieldNameOffset", IN(entry, field)},          {"NameOffset", IN(entry, name)},
    {"IsStaticOffset", IN(entry, is_static)},       {"Offset", IN(entry, value)},
};

static const struct row {
    const char *name, *field;
    uint64_t value;
    unsigned since, until;
} rows[] = {
    /* clang-format off */
    {"HeapBlock", .value = 16}, {"nmethod", .value = sizeof(struct model_nmethod)},
    {"ConstMethod", .value = sizeof(struct model_constant)}, {"ConstantPool", .value = sizeof(struct model_pool)},
    {"PcDesc", .value = sizeof(struct model_point)},
    {"ConstMethod::_has_linenumber_table", .value = 4, .until = 21},
    {"ConstMethodFlags::_misc_has_linenumber_table", .value = 4, .since = 21},
    {"CodeBlob", "_header_size", .value = 0}, {"CodeBlob", "_frame_size", .value = 0},
    {"nmethod", "_stub_offset", .value = 0}, {"nmethod", "_orig_pc_offset", .value = 0},
    {"nmethod", "_compile_id", .value = IN(nmethod, id)},
    {"nmethod", "_scopes_pcs_offset", .value = IN(nmethod, points)},
    {"CompiledMethod", "_method", IN(nmethod, method), 0, 23},
    {"CodeBlob", "_code_begin", IN(nmethod, code), 0, 23},
    {"CompiledMethod", "_scopes_data_begin", IN(nmethod, scopes), 0, 23},
    {"nmethod", "_metadata_offset", IN(nmethod, methods), 0, 25},
    {"nmethod", "_dependencies_offset", IN(nmethod, points_end), 0, 23},
    {"nmethod", "_method", IN(nmethod, method), 23, 0},
    {"CodeBlob", "_code_offset", IN(nmethod, code_offset), 23, 0},
    {"nmethod", "_scopes_data_offset", IN(nmethod, points_end), 23, 0},
    {"nmethod", "_immutable_data", IN(nmethod, fixed), 23, 0},
    {"CodeBlob", "_mutable_data", IN(nmethod, changing), 25, 0},
    {"CodeBlob", "_relocation_size", IN(nmethod, methods), 25, 0},
    {"Method", "_constMethod", .value = IN(method, constant)},
    {"ConstMethod", "_constants", .value = IN(constant, pool)},
    {"ConstMethod", "_code_size", .value = IN(constant, code_size)},
    {"ConstMethod", "_name_index", .value = IN(constant, name)},
    {"ConstMethod", "_flags", .value = IN(constant, flags)},
    {"ConstantPool", "_pool_holder", .value = IN(pool, class)},
    {"ConstantPool", "_source_file_name_index", .value = IN(pool, source)},
    {"ConstMethod", "_signature_index", .value = IN(constant, signature)},
    {"ConstantPool", "_tags", .value = IN(pool, tags)}, {"ConstantPool", "_length", .value = IN(pool, length)},
    {"InstanceKlass", "_methods", .value = IN(class, methods)}, {"HeapBlock::Header", "_used", .value = 8},
    {"Klass", "_name", .value = 0}, {"Symbol", "_hash_and_refcount", .value = IN(symbol, hash)},
    {"Symbol", "_length", .value = IN(symbol, length)}, {"Symbol", "_body", .value = IN(symbol, text)},
    {"PcDesc", "_pc_offset", .value = IN(point, pc)}, {"PcDesc", "_scope_decode_offset", .value = IN(point, scope)},
    {"Abstract_VM_Version", "_vm_major_version", .value = MODEL_AT(version)},
    {"StubRoutines", "_call_stub_return_address", .value = MODEL_AT(entry_return)},
    {"AbstractInterpreter", "_code", .value = MODEL_AT(queue_at)}, {"CodeCache", "_heaps", .value = MODEL_AT(list_at)},
    {"StubQueue", "_stub_buffer", .value = IN(queue, buffer)}, {"StubQueue", "_buffer_limit", .value = IN(queue, limit)},
    {"StubQueue", "_queue_end", .value = IN(queue, end)}, {"GrowableArrayBase", "_len", .value = IN(list, length)},
    {"GrowableArray<int>", "_data", .value = IN(list, data)},
    {"VirtualSpace", "_low_boundary", .value = 0}, {"VirtualSpace", "_high_boundary", .value = 8},
    {"CodeHeap", "_memory", .value = IN(heap, memory)}, {"CodeHeap", "_segmap", .value = IN(heap, map)},
    {"CodeHeap", "_log2_segment_size", .value = IN(heap, shift)},
    /* clang-format on */
};

static uint64_t add_name(struct model_jvm *jvm, size_t *used, const char *name)
{
    size_t at = *used;
    *used += g_strlcpy(jvm->names + at, name, sizeof(jvm->names) - at) + 1;
    g_assert(*used < sizeof(jvm->names));
    return MODEL_AT(names) + at;
}

static void add_tables(struct model_jvm *jvm)
{
    size_t counts[3] = {0}, used = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        jvm->variables[i] = variables[i].value;
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        int table = row->field ? FIELDS : strchr(row->name, ':') ? CONSTANTS : TYPES;
        if (jvm->version >= row->since && jvm->version < (row->until ?: UINT_MAX))
            jvm->entries[table][counts[table]++] =
                (struct model_entry){row->value >= MODEL_AT(version), row->value,
                                     add_name(jvm, &used, row->field ?: ""), add_name(jvm, &used, row->name)};
    }
}

void model_symbol_set(struct model_symbol *symbol, const char *text)
{
    *symbol = (struct model_symbol){.length = strlen(text), .hash = g_str_hash(text) << 16 | 1};
    memset(symbol->text, '#', sizeof(symbol->text)); /* a symbol does not end in a zero */
    memcpy(symbol->text, text, symbol->length);
}

/* Its lines are 300 from bytecode 0, 303 from 10, and 299 from 30. */
static void add_method(struct model_jvm *jvm, int index, const char *class, const char *name,
                       const char *source)
{
    uint64_t at = jvm->method_list[index] = MODEL_AT(methods) + index * sizeof(struct model_method);
    uint8_t x = jvm->version >= 20;
    struct model_method *method = &jvm->methods[index];
    *method = (struct model_method){
        .constant = at + IN(method, head),
        .head = {at + IN(method, pool), .flags = 4, .name = 1, .code_size = sizeof(method->code),
                 .signature = 3},
        .lines = {0xff, x, 216 + x, 6 + x, 10 << 3 | 3, 0xff, 40 + x, 7 + x},
        .pool = {at + IN(method, holder), 2, at + IN(method, tags), 5},
        .entries = {0, at + IN(method, name), at + IN(method, source), at + IN(method, signature), 20000},
        .tags = {[4] = 0, 1, 1, 1, 3},
        .holder = {at + IN(method, class), at + IN(method, methods)},
        .methods = {1, at}};
    model_symbol_set(&method->signature, "()V");
    model_symbol_set(&method->class, class);
    model_symbol_set(&method->name, name);
    model_symbol_set(&method->source, source);
}

static void add_scope(struct model_jvm *jvm, int at, int outer, int method, int bytecode)
{
    int x = jvm->version >= 20;
    memcpy(jvm->scopes + at, (uint8_t[]){outer + x, method + 1 + x, bytecode + 1 + x}, 3);
}

static void add_nmethod(struct model_jvm *jvm)
{
    uint64_t base = jvm->version >= 25 ? 0 : MODEL_AT(nmethod);
    jvm->nmethod = (struct model_nmethod){.method = jvm->method_list[MODEL_RUN],
                                          .code = MODEL_AT(code),
                                          .scopes = MODEL_AT(scopes),
                                          .id = MODEL_ID,
                                          .code_offset = MODEL_AT(code) - MODEL_AT(nmethod),
                                          .points = MODEL_AT(points) - base,
                                          .points_end = MODEL_AT(scopes) - base,
                                          .methods = MODEL_AT(method_list) - base};
    add_scope(jvm, MODEL_IN_RUN, 0, MODEL_RUN, 12);
    add_scope(jvm, MODEL_IN_SUM, MODEL_IN_RUN, MODEL_SUM, 31);
    add_scope(jvm, MODEL_IN_RUN_LATER, 0, MODEL_RUN, 35);
    add_scope(jvm, MODEL_IN_SORT, MODEL_IN_RUN_LATER, MODEL_SORT, 0);

    memset(jvm->code, 0x90, sizeof(jvm->code));
    static const uint8_t code[] = {
        0xe8, 0,           0,    0,    0,          /*  0: call, in run */
        0x73, 0x19,                                /*  5: a guard, to 32 */
        0x48, 0xff,        0xc0,                   /*  7: a loop */
        0x7c, 0xfb,                                /* 10: to 7 */
        0x48, 0xff,        0xc0,                   /* 12 */
        0xe8, 0,           0,    0,    0,          /* 15: call, in sort */
        0xc3, [32] = 0xbe, 0xf6, 0xff, 0xff, 0xff, /* 32: the trap, in sum */
        0xe8, 0,           0,    0,    0,
    };
    memcpy(jvm->code, code, sizeof(code));
    const struct model_point points[] = {{0, -1}, {MODEL_IN_RUN, 5}, {MODEL_IN_SORT, 20}, {MODEL_IN_SUM, 42}};
    memcpy(jvm->points, points, sizeof(points));
}

void model_jvm_init(struct model_jvm *jvm, unsigned version)
{
    *jvm = (struct model_jvm){.version = version,
                              .block = {[1] = true},
                              .entry_return = 0x1000,
                              .queue_at = MODEL_AT(queue),
                              .list_at = MODEL_AT(list),
                              .queue = {0x2000, 0x800, 0x800},
                              .list = {1, MODEL_AT(list.heap), MODEL_AT(heap)},
                              .heap = {{0x1000, 0x9000}, {0xa000, 0xb000}, 7}};
    add_tables(jvm);
    add_method(jvm, MODEL_RUN, "shop/Till", "run", "Till.java");
    add_method(jvm, MODEL_SUM, "shop/Till$Roll", "sum", "Till.java");
    add_method(jvm, MODEL_SORT, "java/util/Arrays", "sort", "Arrays.java");
    add_nmethod(jvm);
}

static bool find_symbol(const struct remote *remote G_GNUC_UNUSED, const char *name,
                        struct remote_symbol *symbol)
{
    size_t i = 0;
    while (!g_str_has_suffix(name, variables[i].suffix))
        i++;
    symbol->address = MODEL_AT(variables) + i * sizeof(uint64_t);
    return true;
}

static char *describe(const struct model_jvm *jvm, struct managed_frame frame, bool identity)
{
    auto_fd fd = memfd_create("jvm", 0);
    ssize_t written = write(fd, jvm, sizeof(*jvm));
    g_assert(written == sizeof(*jvm));
    const struct language_reader *reader = language_hotspot.reader;
    g_autoptr(GHashTable) kept = remote_kept_new();
    struct remote remote = {.memory_fd = fd, .kept = kept, .find_symbol = find_symbol};
    struct error error = {{0}};
    int r = reader->attach(&remote, &(struct runtime_facts){0}, &error);
    if (r < 0)
        return g_strdup_printf("%s: %s", strerrorname_np(-r), error.text);
    g_autoptr(GArray) places = places_new();
    bool named = reader->describe(&remote, frame, 0, places);
    reader->release(remote.state);
    GString *text = g_string_new(named ? "" : "gone");
    for (guint i = 0; named && i < places->len; i++) {
        const struct managed_place *place = &g_array_index(places, struct managed_place, i);
        if (identity)
            g_string_append_printf(text, "%s %x", place->full_name ?: "", place->class_digest);
        else
            g_string_append_printf(text, "%s%s@%s:%u%s", i ? " " : "", place->function, place->file ?: "",
                                   place->line, place->role == PLACE_OWN ? "*" : "");
    }
    return g_string_free(text, false);
}

char *model_jvm_describe(const struct model_jvm *jvm, struct managed_frame frame)
{
    return describe(jvm, frame, false);
}

char *model_jvm_identify(const struct model_jvm *jvm, struct managed_frame frame)
{
    return describe(jvm, frame, true);
}
