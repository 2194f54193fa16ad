/* Where one JVM keeps what names a frame. Each figure is the target's own word, so none bounds anything. */
#pragma once

#include "causald/hotspot.h"
#include "daemon/languages/remote.h"

/* An offset, unless it is called something else. */
struct jvm {
    struct hotspot_facts facts;
    uint64_t version; /* as in Java 21 */

    uint64_t const_flags, has_lines_flag;
    uint64_t pool_length, pool_tags, class_methods, block_used;
    uint64_t pool_source_file, symbol_length, symbol_text;
    uint64_t point_size, point_pc, point_scope; /* of a PcDesc */
    uint64_t nmethod_method, nmethod_points;

    /* Before Java 25 an nmethod's tables follow its code, and since then they lie apart. */
    bool tables_apart;
    uint64_t blob_code, nmethod_scopes, nmethod_methods, nmethod_points_end;
    uint64_t nmethod_fixed_tables, blob_changing_tables; /* only if apart */
};

/* -EAGAIN while the JVM starts. */
int jvm_read(const struct remote *remote, struct jvm *jvm, struct error *error);

/* Compressed numbers, of which scopes and line tables are made. Past the end it gives 0 and sets `bad`. */
struct jvm_stream {
    const uint8_t *at, *end;
    bool bad;
};

/* Over as much of `size` bytes as can be read, which it puts in `room`. */
struct jvm_stream jvm_stream_at(const struct remote *remote, uint64_t address, uint8_t *room, size_t size);
uint8_t jvm_byte(struct jvm_stream *stream);
uint32_t jvm_number(const struct jvm *jvm, struct jvm_stream *stream);
