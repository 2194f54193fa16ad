#include "daemon/languages/node/functions.h"

#include "daemon/languages/node/scripts.h"
#include "daemon/languages/node/source_map.h"

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_FIRST_LINE 24
#define MOST_SOURCE_UNITS (64 << 20)

#define SCOPE_START 8
#define SCOPE_LOCAL_COUNT 2
#define SCOPE_POSITION 3       /* if its variables begin later than that */
#define SCOPE_LISTED_LOCALS 75 /* with this many, their names are in a table of their own */

#define CONTEXT_LENGTH 8
#define CONTEXT_SLOTS 16 /* the first is its ScopeInfo, and the last are its variables */

#define MOST_KEPT_BYTES (64 << 20)
#define MOST_MAP_BYTES (512 << 20) /* then no further source map is read */
#define ENTRY_BYTES 128

struct script {
    uint64_t number;
    char *file; /* NULL for the text of an eval() */
    enum place_role role;
    int32_t first_line;     /* from 0 */
    GArray *line_starts;    /* uint32_t; empty if the source cannot be read */
    struct source_map *map; /* or NULL */
};

struct function {
    uint64_t script_number, number;
    char *name, *full_name;
    char *source; /* the file that its script's map gives, or NULL */
    unsigned decl_line;
};

static void script_free(void *pointer)
{
    struct script *script = pointer;
    g_free(script->file);
    source_map_free(script->map);
    g_array_unref(script->line_starts);
    g_free(script);
}

static void function_free(void *pointer)
{
    g_free(((struct function *)pointer)->name);
    g_free(((struct function *)pointer)->full_name);
    g_free(((struct function *)pointer)->source);
    g_free(pointer);
}

void functions_init(struct functions *functions, const struct remote *remote, const struct layout *layout)
{
    *functions = (struct functions){.remote = remote,
                                    .layout = layout,
                                    .scripts = g_hash_table_new_full(NULL, NULL, NULL, script_free),
                                    .known = g_hash_table_new_full(NULL, NULL, NULL, function_free)};
}

void functions_clear(struct functions *functions)
{
    g_hash_table_unref(functions->scripts);
    g_hash_table_unref(functions->known);
}

/* V8 lists the lines of a script only once it needs them for a stack trace, so they are counted here. */
static GArray *find_line_starts(const GArray *units)
{
    GArray *starts = g_array_new(false, false, sizeof(uint32_t));
    if (!units || units->len == MOST_SOURCE_UNITS)
        return starts;
    const gunichar2 *text = (const gunichar2 *)(void *)units->data;
    g_array_append_val(starts, (uint32_t){0});
    for (uint32_t next = 1; next < units->len; next++) {
        gunichar2 unit = text[next - 1];
        if (unit == '\n' || (unit == '\r' && text[next] != '\n') || unit == 0x2028 || unit == 0x2029)
            g_array_append_val(starts, next);
    }
    return starts;
}

static const struct script *script_at(struct functions *functions, uint64_t object)
{
    const struct remote *remote = functions->remote;
    uint64_t number = heap_field(remote, object, SCRIPT_NUMBER);
    struct script *script = g_hash_table_lookup(functions->scripts, GSIZE_TO_POINTER(object));
    if (script && script->number == number)
        return script;
    g_autofree char *name = heap_text(remote, heap_field(remote, object, SCRIPT_NAME), PLACE_MAX_TEXT);
    g_autoptr(GArray) units =
        heap_units(remote, heap_field(remote, object, SCRIPT_SOURCE), MOST_SOURCE_UNITS);
    script = g_new(struct script, 1);
    *script = (struct script){.number = number,
                              .file = name ? scripts_file(name) : NULL,
                              .first_line = heap_integer(heap_field(remote, object, SCRIPT_FIRST_LINE)),
                              .line_starts = find_line_starts(units)};
    script->role = scripts_role(script->file);
    if (script->role == PLACE_OWN && script->line_starts->len && remote->open_readable &&
        functions->map_bytes < MOST_MAP_BYTES)
        script->map = source_map_of(remote, script->file, units);
    functions->map_bytes += source_map_bytes(script->map);
    functions->bytes += ENTRY_BYTES + PLACE_MAX_TEXT + script->line_starts->len * sizeof(uint32_t);
    g_hash_table_insert(functions->scripts, GSIZE_TO_POINTER(object), script);
    return script;
}

/* From 1 within the script, which may itself begin on a later line of its file; 0 if unknown. */
static guint own_line_at(const struct script *script, int32_t position)
{
    guint low = 0, high = position < 0 ? 0 : script->line_starts->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(script->line_starts, uint32_t, middle) <= (uint32_t)position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static unsigned line_at(const struct script *script, int32_t position)
{
    guint line = own_line_at(script, position);
    return line ? (unsigned)MAX((int64_t)line + script->first_line, 0) : 0;
}

static unsigned column_at(const struct script *script, int32_t position)
{
    guint line = own_line_at(script, position);
    return (uint32_t)position + 1 - (line ? g_array_index(script->line_starts, uint32_t, line - 1) : 0);
}

static struct source_origin origin_at(const struct script *script, int32_t position)
{
    return source_map_find(script->map, own_line_at(script, position), column_at(script, position));
}

static uint64_t scope_slot(const struct remote *remote, uint64_t scope, uint64_t index)
{
    return heap_field(remote, scope, SCOPE_START + index * sizeof(uint64_t));
}

/* After its locals, a function's ScopeInfo has its name, a number, the name that V8 inferred from what it was
 * assigned to (not for a whole script), and in older versions its position. */
static char *read_scope(const struct functions *functions, uint64_t scope, int32_t *position)
{
    const struct remote *remote = functions->remote;
    uint64_t locals = (uint32_t)heap_integer(scope_slot(remote, scope, SCOPE_LOCAL_COUNT));
    uint64_t name = functions->layout->scope_variables + (locals < SCOPE_LISTED_LOCALS ? locals : 1) + locals;
    uint64_t inferred = scope_slot(remote, scope, name + 2);
    if (functions->layout->scope_variables > SCOPE_POSITION)
        *position = heap_integer(scope_slot(remote, scope, SCOPE_POSITION));
    else
        *position = heap_integer(V8_IS_OBJECT(inferred) ? scope_slot(remote, scope, name + 3) : inferred);
    return heap_text(remote, scope_slot(remote, scope, name), PLACE_MAX_TEXT)
               ?: heap_text(remote, inferred, PLACE_MAX_TEXT);
}

uint64_t functions_variable(const struct functions *functions, uint64_t context, const char *name)
{
    const struct remote *remote = functions->remote;
    uint64_t scope = heap_field(remote, context, CONTEXT_SLOTS),
             slots = (uint32_t)heap_integer(heap_field(remote, context, CONTEXT_LENGTH));
    uint64_t locals = (uint32_t)heap_integer(scope_slot(remote, scope, SCOPE_LOCAL_COUNT));
    for (uint64_t i = 0; locals < SCOPE_LISTED_LOCALS && i < locals; i++) {
        g_autofree char *own = heap_text(
            remote, scope_slot(remote, scope, functions->layout->scope_variables + i), PLACE_MAX_TEXT);
        if (g_strcmp0(own, name) == 0)
            return V8_FIELD(context, CONTEXT_SLOTS) + 8 * (slots - locals + i);
    }
    return 0;
}

static const struct function *function_at(struct functions *functions, uint64_t shared,
                                          const struct script *script)
{
    const struct remote *remote = functions->remote;
    const struct layout *layout = functions->layout;
    uint64_t number = remote_number(remote, V8_FIELD(shared, shared_number_offset(layout)), sizeof(uint32_t));
    struct function *function = g_hash_table_lookup(functions->known, GSIZE_TO_POINTER(shared));
    if (function && function->script_number == script->number && function->number == number)
        return function;
    uint64_t scope = heap_field(remote, shared, layout->shared_name);
    if (heap_type(remote, scope) != layout->scope_type)
        return NULL;
    int32_t position = 0;
    /* The first function of a script is its top level. */
    char *name = number ? read_scope(functions, scope, &position) : NULL;
    unsigned line = line_at(script, position), column = column_at(script, position);
    struct source_origin origin = number ? origin_at(script, position) : (struct source_origin){0};
    /* Its position is that of its parameters, and a name that was made short comes just before those. */
    const char *written =
        name && origin.file ? origin_at(script, position - (int32_t)g_utf8_strlen(name, -1)).name : NULL;
    if (written) {
        g_free(name);
        name = g_strdup(written);
    }
    const char *file = origin.file ?: script->file;
    line = origin.file ? origin.line : line;
    column = origin.file ? origin.column : column;
    char *full_name = name && file ? places_full_name(name, file, line, column) : NULL;
    function = g_new(struct function, 1);
    *function = (struct function){script->number,
                                  number,
                                  name ?: scripts_anonymous(file, line, 0),
                                  name ? full_name : scripts_anonymous(file, line, column),
                                  g_strdup(origin.file),
                                  line};
    functions->bytes += ENTRY_BYTES + 2 * strlen(function->name);
    g_hash_table_insert(functions->known, GSIZE_TO_POINTER(shared), function);
    return function;
}

bool functions_check(const struct functions *functions, uint64_t shared, uint64_t check)
{
    const struct remote *remote = functions->remote;
    const struct layout *layout = functions->layout;
    uint64_t script = heap_field(remote, shared, layout->shared_script);
    return heap_type(remote, shared) == layout->shared_type &&
           check == v8_shared_check(heap_field(remote, script, SCRIPT_NUMBER),
                                    (uint32_t)heap_field(remote, shared, shared_number_offset(layout)));
}

bool functions_add_place(struct functions *functions, uint64_t shared, int32_t position, GArray *places)
{
    const struct remote *remote = functions->remote;
    const struct layout *layout = functions->layout;
    if (heap_type(remote, shared) != layout->shared_type)
        return false;
    uint64_t object =
        heap_unwrap(remote, heap_field(remote, shared, layout->shared_script), layout->script_type);
    if (!object)
        return true;
    if (functions->bytes > MOST_KEPT_BYTES) {
        g_hash_table_remove_all(functions->scripts);
        g_hash_table_remove_all(functions->known);
        functions->bytes = functions->map_bytes = 0;
    }
    const struct script *script = script_at(functions, object);
    const struct function *function = function_at(functions, shared, script);
    if (!function)
        return false;
    struct managed_place place = {script->role,        function->name,
                                  script->file,        line_at(script, position),
                                  function->decl_line, .full_name = function->full_name};
    if (function->source) {
        struct source_origin origin = origin_at(script, position);
        place.role = scripts_role(function->source);
        place.file = function->source;
        place.line = g_strcmp0(origin.file, function->source) == 0 ? origin.line : 0;
    }
    places_add(places, place);
    return true;
}
