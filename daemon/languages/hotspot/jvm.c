#include "daemon/languages/hotspot/jvm.h"

#include "daemon/languages/hotspot/tables.h"

#include <unistd.h>

#define OLDEST_VERSION 17
#define NO_ZERO_BYTES_VERSION 20

static void find_frames(struct table_search *search, struct hotspot_facts *facts)
{
    facts->block_size = tables_find(search, "HeapBlock");
    facts->nmethod_size = tables_find(search, "nmethod");
    facts->const_method_size = tables_find(search, "ConstMethod");
    facts->blob_header_size = tables_find(search, "CodeBlob::_header_size");
    facts->blob_frame_size = tables_find(search, "CodeBlob::_frame_size");
    facts->nmethod_id = tables_find(search, "nmethod::_compile_id");
    facts->nmethod_stubs = tables_find(search, "nmethod::_stub_offset");
    facts->nmethod_original_pc = tables_find(search, "nmethod::_orig_pc_offset");
    facts->method_const = tables_find(search, "Method::_constMethod");
    facts->const_pool = tables_find(search, "ConstMethod::_constants");
    facts->const_code_size = tables_find(search, "ConstMethod::_code_size");
    facts->const_name = tables_find(search, "ConstMethod::_name_index");
    facts->const_signature = tables_find(search, "ConstMethod::_signature_index");
    facts->pool_size = tables_find(search, "ConstantPool");
    facts->pool_class = tables_find(search, "ConstantPool::_pool_holder");
    facts->class_name = tables_find(search, "Klass::_name");
    facts->symbol_hash = tables_find(search, "Symbol::_hash_and_refcount");
}

static void find_names(struct table_search *search, struct jvm *jvm)
{
    jvm->const_flags = tables_find(search, "ConstMethod::_flags._flags ConstMethod::_flags");
    jvm->has_lines_flag = tables_find(
        search, "ConstMethodFlags::_misc_has_linenumber_table ConstMethod::_has_linenumber_table");
    jvm->pool_length = tables_find(search, "ConstantPool::_length");
    jvm->pool_tags = tables_find(search, "ConstantPool::_tags");
    jvm->class_methods = tables_find(search, "InstanceKlass::_methods");
    jvm->block_used = tables_find(search, "HeapBlock::Header::_used");
    jvm->pool_source_file = tables_find(search, "ConstantPool::_source_file_name_index");
    jvm->symbol_length = tables_find(search, "Symbol::_length");
    jvm->symbol_text = tables_find(search, "Symbol::_body");
    jvm->point_size = tables_find(search, "PcDesc");
    jvm->point_pc = tables_find(search, "PcDesc::_pc_offset");
    jvm->point_scope = tables_find(search, "PcDesc::_scope_decode_offset");
    jvm->nmethod_method = tables_find(search, "nmethod::_method CompiledMethod::_method");
    jvm->nmethod_points = tables_find(search, "nmethod::_scopes_pcs_offset");
    jvm->tables_apart = g_hash_table_contains(search->tables, "CodeBlob::_mutable_data");
    if (jvm->tables_apart) {
        jvm->blob_code = tables_find(search, "CodeBlob::_code_offset");
        jvm->nmethod_scopes = jvm->nmethod_points_end = tables_find(search, "nmethod::_scopes_data_offset");
        jvm->nmethod_methods = tables_find(search, "CodeBlob::_relocation_size");
        jvm->nmethod_fixed_tables = tables_find(search, "nmethod::_immutable_data");
        jvm->blob_changing_tables = tables_find(search, "CodeBlob::_mutable_data");
    } else {
        jvm->blob_code = tables_find(search, "CodeBlob::_code_begin");
        jvm->nmethod_scopes = tables_find(search, "CompiledMethod::_scopes_data_begin");
        jvm->nmethod_methods = tables_find(search, "nmethod::_metadata_offset");
        jvm->nmethod_points_end = tables_find(search, "nmethod::_dependencies_offset");
    }
}

/* The JVM makes its heaps first and the interpreter later, and neither moves. False until it has both. */
static bool find_code(const struct remote *remote, struct table_search *search, struct hotspot_facts *facts)
{
    uint64_t queue = remote_word(remote, tables_find(search, "AbstractInterpreter::_code"));
    facts->interpreter_low = remote_word(remote, queue + tables_find(search, "StubQueue::_stub_buffer"));
    uint64_t size =
        remote_number(remote, queue + tables_find(search, "StubQueue::_buffer_limit"), sizeof(int));
    facts->interpreter_high = facts->interpreter_low + size;
    facts->entry_return = remote_word(remote, tables_find(search, "StubRoutines::_call_stub_return_address"));

    uint64_t list = remote_word(remote, tables_find(search, "CodeCache::_heaps"));
    uint64_t count =
        remote_number(remote, list + tables_find(search, "GrowableArrayBase::_len"), sizeof(int));
    uint64_t heaps = remote_word(remote, list + tables_find(search, "GrowableArray<int>::_data"));
    uint64_t low = tables_find(search, "VirtualSpace::_low_boundary"),
             high = tables_find(search, "VirtualSpace::_high_boundary");
    uint64_t memory = tables_find(search, "CodeHeap::_memory"),
             map = tables_find(search, "CodeHeap::_segmap");
    uint64_t shift = tables_find(search, "CodeHeap::_log2_segment_size");
    for (size_t i = 0; i < MIN(count, HOTSPOT_HEAPS); i++) {
        uint64_t heap = remote_word(remote, heaps + i * sizeof(heap));
        facts->heaps[i] = (struct hotspot_heap){remote_word(remote, heap + memory + low),
                                                remote_word(remote, heap + memory + high),
                                                remote_word(remote, heap + map + low)};
        facts->segment_shift = remote_number(remote, heap + shift, sizeof(int));
    }
    /* Once it is written, the interpreter gives back the room that it does not need. */
    uint64_t used = remote_number(remote, queue + tables_find(search, "StubQueue::_queue_end"), sizeof(int));
    return count && facts->entry_return && size && used == size;
}

int jvm_read(const struct remote *remote, struct jvm *jvm, struct error *error)
{
    g_autoptr(GHashTable) tables = NULL;
    int r = hotspot_tables_read(remote, &tables);
    if (r < 0)
        return r == -EAGAIN ? r
                            : error_set(error, r, "its JVM is not HotSpot, or was built without its tables");
    struct table_search search = {.tables = tables};
    struct jvm found = {
        .version = remote_number(remote, tables_find(&search, "Abstract_VM_Version::_vm_major_version"),
                                 sizeof(int))};
    if (!found.version && !search.missing)
        return -EAGAIN;
    find_frames(&search, &found.facts);
    find_names(&search, &found);
    bool started = find_code(remote, &search, &found.facts);
    if (search.missing || found.version < OLDEST_VERSION)
        return error_set(error, -ENOTSUP, "HotSpot %u is not supported", (unsigned)found.version);
    if (!started)
        return -EAGAIN;
    *jvm = found;
    return 0;
}

struct jvm_stream jvm_stream_at(const struct remote *remote, uint64_t address, uint8_t *room, size_t size)
{
    ssize_t got = pread(remote->memory_fd, room, size, (off_t)address);
    return (struct jvm_stream){room, room + MAX(got, 0), false};
}

uint8_t jvm_byte(struct jvm_stream *stream)
{
    stream->bad |= stream->at == stream->end;
    return stream->bad ? 0 : *stream->at++;
}

/* Up to five digits of base 64, lowest first. One below 192 is the last. Newer JVMs add 1 to each. */
uint32_t jvm_number(const struct jvm *jvm, struct jvm_stream *stream)
{
    uint32_t number = 0, added = jvm->version >= NO_ZERO_BYTES_VERSION;
    for (unsigned place = 0; place < 5; place++) {
        uint32_t digit = jvm_byte(stream);
        number += (digit - added) << 6 * place;
        if (digit < 192)
            break;
    }
    return stream->bad ? 0 : number;
}
