#include "daemon/languages/hotspot/compiled.h"

#include "daemon/languages/hotspot/method.h"
#include "daemon/languages/hotspot/points.h"
#include "daemon/languages/language.h"

#define MOST_POINT_BYTES (4 << 20)
#define SCOPE_BYTES 15 /* its first three numbers */

struct tables {
    uint64_t code, points, points_end, scopes, methods;
};

static struct tables tables_of(const struct remote *remote, const struct jvm *jvm, uint64_t nmethod)
{
    uint64_t points = remote_number(remote, nmethod + jvm->nmethod_points, sizeof(int));
    uint64_t points_end = remote_number(remote, nmethod + jvm->nmethod_points_end, sizeof(int));
    uint64_t methods = remote_number(remote, nmethod + jvm->nmethod_methods, sizeof(int));
    if (!jvm->tables_apart)
        return (struct tables){remote_word(remote, nmethod + jvm->blob_code), nmethod + points,
                               nmethod + points_end, remote_word(remote, nmethod + jvm->nmethod_scopes),
                               nmethod + methods};
    uint64_t fixed = remote_word(remote, nmethod + jvm->nmethod_fixed_tables);
    return (struct tables){nmethod + remote_number(remote, nmethod + jvm->blob_code, sizeof(int)),
                           fixed + points, fixed + points_end, fixed + points_end,
                           remote_word(remote, nmethod + jvm->blob_changing_tables) + methods};
}

/* Those with a scope, by their pc. */
static GArray *points_read(const struct remote *remote, const struct jvm *jvm, const struct tables *tables)
{
    GArray *points = g_array_new(false, false, sizeof(struct code_point));
    uint64_t size = tables->points_end - tables->points, each = jvm->point_size;
    if (size > MOST_POINT_BYTES || each < sizeof(struct code_point) || each > size ||
        MAX(jvm->point_pc, jvm->point_scope) > each - sizeof(int))
        return points;
    g_autofree uint8_t *bytes = g_malloc(size);
    if (!remote_read(remote, tables->points, bytes, size))
        return points;
    for (size_t at = 0; at + each <= size; at += each) {
        struct code_point point;
        memcpy(&point.pc, bytes + at + jvm->point_pc, sizeof(point.pc));
        memcpy(&point.scope, bytes + at + jvm->point_scope, sizeof(point.scope));
        if (point.scope)
            g_array_append_val(points, point);
    }
    return points;
}

/* Innermost first. Of a longer chain, the outer calls are left out. */
struct chain {
    unsigned length;
    struct call {
        uint64_t method;
        int64_t bytecode;
    } calls[PLACES_PER_FRAME];
};

static void chain_read(const struct remote *remote, const struct jvm *jvm, const struct tables *tables,
                       uint32_t scope, struct chain *chain)
{
    for (chain->length = 0; scope && chain->length < PLACES_PER_FRAME;) {
        uint8_t bytes[SCOPE_BYTES];
        struct jvm_stream stream = jvm_stream_at(remote, tables->scopes + scope, bytes, sizeof(bytes));
        scope = jvm_number(jvm, &stream);
        uint64_t index = jvm_number(jvm, &stream); /* from 1 */
        struct call *call = &chain->calls[chain->length++];
        call->bytecode = (int64_t)jvm_number(jvm, &stream) + METHOD_ENTRY;
        call->method = stream.bad ? 0 : remote_word(remote, tables->methods + (index - 1) * sizeof(uint64_t));
    }
}

/* Returns where the part begins that it shares with the other. A method in which they part has no line. */
static unsigned chain_share(struct chain *chain, const struct chain *other)
{
    unsigned first = chain->length;
    for (unsigned i = other->length;
         first && i && chain->calls[first - 1].method == other->calls[i - 1].method;) {
        if (chain->calls[--first].bytecode != other->calls[--i].bytecode) {
            chain->calls[first].bytecode = METHOD_ENTRY;
            break;
        }
    }
    return first;
}

static struct scope_pair scopes_at(const struct remote *remote, const struct jvm *jvm,
                                   const struct tables *tables, uint64_t nmethod, uint32_t position)
{
    if (position & HOTSPOT_AT_EDGE)
        return (struct scope_pair){0};
    g_autoptr(GArray) points = points_read(remote, jvm, tables);
    int64_t pc = (int64_t)(nmethod + (position & HOTSPOT_DISTANCE) - tables->code);
    if (position & HOTSPOT_INNERMOST)
        return points_scopes_of_instruction(remote, tables->code, points, pc);
    uint32_t scope = points_scope_of_call(points, pc);
    return (struct scope_pair){scope, scope};
}

bool compiled_add_places(const struct remote *remote, const struct jvm *jvm, uint64_t nmethod, uint32_t id,
                         uint32_t position, GArray *places)
{
    struct tables tables = tables_of(remote, jvm, nmethod);
    struct scope_pair scopes = scopes_at(remote, jvm, &tables, nmethod, position);
    struct chain chain, other;
    chain_read(remote, jvm, &tables, scopes.one, &chain);
    unsigned first = 0;
    if (scopes.other != scopes.one) {
        chain_read(remote, jvm, &tables, scopes.other, &other);
        first = chain_share(&chain, &other);
    }
    bool named = first < chain.length ||
                 method_add_place(remote, jvm, remote_word(remote, nmethod + jvm->nmethod_method),
                                  METHOD_ENTRY, places);
    for (unsigned i = first; named && i < chain.length; i++)
        named = method_add_place(remote, jvm, chain.calls[i].method, chain.calls[i].bytecode, places);
    /* Last, since the JVM runs on. It forgets the method, or frees the block, before it frees a class. */
    return named && remote_word(remote, nmethod + jvm->nmethod_method) &&
           remote_number(remote, nmethod - jvm->facts.block_size + jvm->block_used, 1) &&
           remote_number(remote, nmethod + jvm->facts.nmethod_id, sizeof(id)) == id;
}
