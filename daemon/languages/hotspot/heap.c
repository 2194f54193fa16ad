#include "daemon/languages/hotspot/heap.h"

#include "daemon/languages/hotspot/tables.h"

#define FIRST_VERSION 21
#define MOST_FLAGS 4096
#define MOST_CLASSES 20000
#define MOST_FIELD_BYTES 4096
#define MOST_NAME 128
#define COMPACT_CLASS_SHIFT 42
#define ARRAY_HEAD 4 /* of the JVM's own arrays of bytes */

enum {
    FIELD_INITIALIZED = 1,
    FIELD_GENERIC = 4,
    FIELD_CONTENDED = 16,
};

enum flag {
    FLAG_SHORT_REFERENCES,
    FLAG_SHORT_CLASSES,
    FLAG_COMPACT,
    FLAG_ZGC,
    FLAGS
};

static void read_flags(const struct remote *remote, struct table_search *search, bool *set)
{
    static const char *const names[FLAGS] = {"UseCompressedOops", "UseCompressedClassPointers",
                                             "UseCompactObjectHeaders", "UseZGC"};
    uint64_t first = remote_word(remote, tables_find(search, "JVMFlag::flags")),
             size = tables_find(search, "JVMFlag");
    uint64_t count = remote_word(remote, tables_find(search, "JVMFlag::numFlags"));
    uint64_t name_at = tables_find(search, "JVMFlag::_name"),
             value_at = tables_find(search, "JVMFlag::_addr");
    for (uint64_t i = 0; i < MIN(count, MOST_FLAGS); i++) {
        g_autofree char *name =
            remote_text(remote, remote_word(remote, first + i * size + name_at), MOST_NAME);
        for (int flag = 0; flag < FLAGS; flag++)
            if (g_strcmp0(name, names[flag]) == 0)
                set[flag] = remote_number(remote, remote_word(remote, first + i * size + value_at), 1);
    }
}

bool java_heap_init(struct java_heap *heap, const struct remote *remote, const struct jvm *jvm)
{
    g_autoptr(GHashTable) tables = NULL;
    if (jvm->version < FIRST_VERSION || hotspot_tables_read(remote, &tables) < 0)
        return false;
    struct table_search search = {.tables = tables};
    bool set[FLAGS] = {0};
    read_flags(remote, &search, set);
    *heap = (struct java_heap){remote, jvm, sizeof(uint64_t), .compact = set[FLAG_COMPACT]};
    if (set[FLAG_SHORT_REFERENCES]) {
        heap->reference_size = sizeof(uint32_t);
        heap->reference_base = remote_word(
            remote, tables_find(&search, "CompressedOops::_base CompressedOops::_narrow_oop._base"));
        heap->reference_shift =
            remote_number(remote,
                          tables_find(&search, "CompressedOops::_shift CompressedOops::_narrow_oop._shift"),
                          1) %
            32;
    }
    heap->class_base = remote_word(
        remote,
        tables_find(&search, "CompressedKlassPointers::_base CompressedKlassPointers::_narrow_klass._base"));
    heap->class_shift =
        remote_number(
            remote,
            tables_find(&search,
                        "CompressedKlassPointers::_shift CompressedKlassPointers::_narrow_klass._shift"),
            1) %
        32;
    heap->class_mirror = tables_find(&search, "Klass::_java_mirror");
    heap->class_fields = tables_find(&search, "InstanceKlass::_fieldinfo_stream");
    heap->class_pool = tables_find(&search, "InstanceKlass::_constants");
    heap->class_layout = tables_find(&search, "Klass::_layout_helper");
    heap->class_next = tables_find(&search, "Klass::_next_link");
    uint64_t thread = remote_word(
        remote, tables_find(&search, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]"));
    uint64_t loader = remote_word(remote, thread + tables_find(&search, "Klass::_class_loader_data"));
    heap->boot_classes = loader + tables_find(&search, "ClassLoaderData::_klasses");
    return !search.missing && set[FLAG_SHORT_CLASSES] && !set[FLAG_ZGC];
}

static char *symbol_at(const struct java_heap *heap, uint64_t address)
{
    uint64_t symbol = remote_word(heap->remote, address);
    size_t length = remote_number(heap->remote, symbol + heap->jvm->symbol_length, sizeof(uint16_t));
    return remote_text(heap->remote, symbol + heap->jvm->symbol_text, MIN(length, MOST_NAME));
}

uint64_t java_find_classes(const struct java_heap *heap, const char *const *names, uint64_t *classes,
                           uint64_t since)
{
    uint64_t latest = remote_word(heap->remote, heap->boot_classes), class = latest;
    for (unsigned tried = 0; class && class != since && tried < MOST_CLASSES; tried++) {
        g_autofree char *name = symbol_at(heap, class + heap->jvm->facts.class_name);
        for (size_t i = 0; names[i]; i++)
            classes[i] = g_strcmp0(name, names[i]) == 0 ? class : classes[i];
        class = remote_word(heap->remote, class + heap->class_next);
    }
    return latest;
}

/* The fields of the source come first, and then those that the JVM has added. */
uint64_t java_field(const struct java_heap *heap, uint64_t class, const char *name)
{
    const struct jvm *jvm = heap->jvm;
    uint8_t bytes[MOST_FIELD_BYTES];
    struct jvm_stream stream =
        jvm_stream_at(heap->remote, remote_word(heap->remote, class + heap->class_fields) + ARRAY_HEAD, bytes,
                      sizeof(bytes));
    uint64_t entries = remote_word(heap->remote, class + heap->class_pool) + jvm->facts.pool_size;
    uint32_t count = jvm_number(jvm, &stream);
    jvm_number(jvm, &stream);
    for (uint32_t i = 0; i < count && !stream.bad; i++) {
        struct {
            uint32_t name, signature, offset, access, flags;
        } field;
        uint32_t *parts[] = {&field.name, &field.signature, &field.offset, &field.access, &field.flags};
        for (size_t part = 0; part < G_N_ELEMENTS(parts); part++)
            *parts[part] = jvm_number(jvm, &stream);
        for (int more =
                 __builtin_popcount(field.flags & (FIELD_INITIALIZED | FIELD_GENERIC | FIELD_CONTENDED));
             more > 0; more--)
            jvm_number(jvm, &stream);
        g_autofree char *text = symbol_at(heap, entries + field.name * sizeof(uint64_t));
        if (g_strcmp0(text, name) == 0)
            return field.offset;
    }
    return 0;
}

uint64_t java_statics(const struct java_heap *heap, uint64_t class)
{
    return remote_word(heap->remote, remote_word(heap->remote, class + heap->class_mirror));
}

uint64_t java_instance_size(const struct java_heap *heap, uint64_t class)
{
    return remote_number(heap->remote, class + heap->class_layout, sizeof(int)) & ~7UL;
}

uint64_t java_number(const struct java_object *object, uint64_t field, size_t size)
{
    uint64_t number = 0;
    if (field && field <= sizeof(object->bytes) - size)
        memcpy(&number, object->bytes + field, size);
    return number;
}

struct java_object java_object_at(const struct java_heap *heap, uint64_t address)
{
    struct java_object object = {0};
    if (!address ||
        jvm_stream_at(heap->remote, address, object.bytes, sizeof(object.bytes)).end == object.bytes)
        return object;
    uint64_t mark;
    memcpy(&mark, object.bytes, sizeof(mark));
    uint64_t class =
        heap->compact ? mark >> COMPACT_CLASS_SHIFT : java_number(&object, sizeof(mark), sizeof(uint32_t));
    object.class = heap->class_base + (class << heap->class_shift);
    return object;
}

static uint64_t widen(const struct java_heap *heap, uint64_t reference)
{
    return reference ? heap->reference_base + (reference << heap->reference_shift) : 0;
}

uint64_t java_reference(const struct java_heap *heap, const struct java_object *object, uint64_t field)
{
    return widen(heap, java_number(object, field, heap->reference_size));
}

uint64_t java_reference_at(const struct java_heap *heap, uint64_t object, uint64_t field)
{
    return object && field ? widen(heap, remote_number(heap->remote, object + field, heap->reference_size))
                           : 0;
}

static uint64_t length_field(const struct java_heap *heap)
{
    return sizeof(uint64_t) + (heap->compact ? 0 : sizeof(uint32_t));
}

uint32_t java_array_length(const struct java_heap *heap, uint64_t array)
{
    return array ? remote_number(heap->remote, array + length_field(heap), sizeof(uint32_t)) : 0;
}

bool java_array_read(const struct java_heap *heap, uint64_t array, uint32_t first, uint32_t count,
                     uint64_t *references)
{
    uint64_t size = heap->reference_size,
             start = (length_field(heap) + sizeof(uint32_t) + size - 1) / size * size;
    if (!remote_read(heap->remote, array + start + first * size, references, count * size))
        return false;
    for (uint32_t i = count; i-- > 0;) {
        uint64_t reference = 0;
        memcpy(&reference, (char *)references + i * size, size);
        references[i] = widen(heap, reference);
    }
    return true;
}
