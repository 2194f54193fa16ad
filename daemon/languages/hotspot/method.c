#include "daemon/languages/hotspot/method.h"

#include "daemon/languages/hotspot/digest.h"
#include "daemon/languages/hotspot/packages.h"

#define MOST_LINE_BYTES 16384
#define LONG_STEP 0xff

struct method {
    uint64_t constant, pool, class_name;
    uint16_t name_index;
};

static struct method method_at(const struct remote *remote, const struct hotspot_facts *facts,
                               uint64_t address)
{
    uint64_t constant = remote_word(remote, address + facts->method_const);
    uint64_t pool = remote_word(remote, constant + facts->const_pool);
    return (struct method){
        constant, pool,
        remote_word(remote, remote_word(remote, pool + facts->pool_class) + facts->class_name),
        remote_number(remote, constant + facts->const_name, sizeof(uint16_t))};
}

/* The JVM writes a character beyond U+FFFF as UTF-16's two halves, of three bytes each. */
static void join_halves(char *text)
{
    char *to = text;
    for (const uint8_t *from = (uint8_t *)text; *from;) {
        if (from[0] == 0xed && from[1] >> 4 == 0xa && from[2] && from[3] == 0xed && from[4] >> 4 == 0xb &&
            from[5]) {
            gunichar high = (from[1] & 0xf) << 6 | (from[2] & 0x3f),
                     low = (from[4] & 0xf) << 6 | (from[5] & 0x3f);
            to += g_unichar_to_utf8(0x10000 + (high << 10 | low), to);
            from += 6;
        } else {
            *to++ = (char)*from++;
        }
    }
    *to = 0;
}

static char *symbol_text(const struct remote *remote, const struct jvm *jvm, uint64_t symbol)
{
    size_t length = remote_number(remote, symbol + jvm->symbol_length, sizeof(uint16_t));
    char *text = length ? remote_text(remote, symbol + jvm->symbol_text, MIN(length, PLACE_MAX_TEXT)) : NULL;
    if (text)
        join_halves(text);
    return text;
}

static char *pool_text(const struct remote *remote, const struct jvm *jvm, uint64_t pool, uint16_t index)
{
    return index ? symbol_text(remote, jvm,
                               remote_word(remote, pool + jvm->facts.pool_size + index * sizeof(pool)))
                 : NULL;
}

static uint32_t signed_step(const struct jvm *jvm, struct jvm_stream *stream)
{
    uint32_t folded = jvm_number(jvm, stream);
    return folded >> 1 ^ -(folded & 1);
}

/* The table follows the bytecodes. Each entry is a step to a line and to its first bytecode, in any order. */
static void find_lines(const struct remote *remote, const struct jvm *jvm, uint64_t constant,
                       int64_t bytecode, struct managed_place *place)
{
    if (!(remote_number(remote, constant + jvm->const_flags, sizeof(uint16_t)) & jvm->has_lines_flag))
        return;
    uint64_t code_size = remote_number(remote, constant + jvm->facts.const_code_size, sizeof(uint16_t));
    uint8_t bytes[MOST_LINE_BYTES];
    struct jvm_stream stream = jvm_stream_at(remote, constant + jvm->facts.const_method_size + code_size,
                                             bytes, MIN(sizeof(bytes), 4 * code_size + 16));
    uint32_t start = 0, line = 0, best = 0;
    for (uint8_t step; (step = jvm_byte(&stream));) {
        start += step == LONG_STEP ? signed_step(jvm, &stream) : step >> 3;
        line += step == LONG_STEP ? signed_step(jvm, &stream) : step & 7;
        if (stream.bad || line > UINT16_MAX)
            break;
        place->decl_line = MIN(line, place->decl_line ?: line);
        if (start >= best && start <= MAX(bytecode, 0)) {
            best = start;
            place->line = line;
        }
    }
}

/* Cuts off what would differ from run to run: a hidden class's address, and a lambda's number. */
static bool cut_hidden(char *class)
{
    char *address = strstr(class, "+0x"), *lambda = strstr(class, "$$Lambda");
    if (address)
        *(lambda && lambda < address ? lambda + strlen("$$Lambda") : address) = 0;
    return address && lambda;
}

/* "shop.Till.sum(int, String[])" for "(I[Ljava/lang/String;)J". */
static char *with_parameters(const char *function, const char *signature)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    GString *name = g_string_append_c(g_string_new(function), '(');
    for (const char *at = signature + 1; *at && *at != ')';) {
        g_string_append(name, at > signature + 1 ? ", " : "");
        size_t dimensions = strspn(at, "[");
        at += dimensions;
        const char *letter = *at ? strchr(letters, *at) : NULL;
        size_t length = letter ? 1 : strcspn(at, ";");
        size_t skipped = g_str_has_prefix(at, "Ljava/lang/") ? strlen("Ljava/lang/") : MIN(length, 1);
        if (letter)
            g_string_append(name, primitives[letter - letters]);
        else
            g_string_append_len(name, at + skipped, (gssize)(length - skipped));
        at += length + (at[length] == ';');
        while (dimensions--)
            g_string_append(name, "[]");
    }
    return g_strdelimit(g_string_free(g_string_append_c(name, ')'), false), "/", '.');
}

bool method_add_place(const struct remote *remote, const struct jvm *jvm, uint64_t address, int64_t bytecode,
                      GArray *places)
{
    struct method method = method_at(remote, &jvm->facts, address);
    g_autofree char *class = symbol_text(remote, jvm, method.class_name);
    g_autofree char *name = pool_text(remote, jvm, method.pool, method.name_index);
    if (!class || !name)
        return false;
    bool generated = cut_hidden(class);
    g_autofree char *source =
        pool_text(remote, jvm, method.pool,
                  remote_number(remote, method.pool + jvm->pool_source_file, sizeof(uint16_t)));
    const char *slash = strrchr(class, '/');
    g_autofree char *file =
        source ? g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class) : 0, class, source) : NULL;
    g_autofree char *function = g_strconcat(g_strdelimit(class, "/", '.'), ".", name, NULL);
    g_autofree char *signature =
        pool_text(remote, jvm, method.pool,
                  remote_number(remote, method.constant + jvm->facts.const_signature, sizeof(uint16_t)));
    g_autofree char *full_name = signature && *signature ? with_parameters(function, signature) : NULL;
    struct managed_place place = {generated ? PLACE_LIBRARY : packages_role(function), function, file,
                                  .full_name = full_name};
    /* A class that a framework generates need not be the same in two runs. */
    if (place.role == PLACE_OWN && !strstr(class, "$$") && !strstr(class, "Proxy$") &&
        !strstr(class, "$Proxy"))
        place.class_digest = digest_of_class(remote, jvm, method.pool);
    find_lines(remote, jvm, method.constant, bytecode, &place);
    places_add(places, place);
    return true;
}

uint64_t method_mark(const struct remote *remote, const struct jvm *jvm, uint64_t address)
{
    const struct hotspot_facts *facts = &jvm->facts;
    struct method method = method_at(remote, facts, address);
    uint64_t name = remote_word(remote, method.pool + facts->pool_size + method.name_index * sizeof(name));
    uint16_t size = remote_number(remote, method.constant + facts->const_code_size, sizeof(size));
    uint32_t shape = hotspot_shape(
        method.pool, remote_number(remote, method.constant + facts->const_signature, sizeof(uint16_t)), size,
        remote_number(remote, method.constant + facts->const_method_size + size, sizeof(uint32_t)));
    return HOTSPOT_MARK(remote_number(remote, method.class_name + facts->symbol_hash, sizeof(uint32_t)),
                        remote_number(remote, name + facts->symbol_hash, sizeof(uint32_t)), shape);
}

bool method_has_mark(const struct remote *remote, const struct jvm *jvm, uint64_t address, uint64_t mark)
{
    uint64_t unread = (mark & HOTSPOT_MARK_CLASS ? 0 : HOTSPOT_MARK_CLASS) |
                      (mark & HOTSPOT_MARK_NAME ? 0 : HOTSPOT_MARK_NAME);
    return mark == (method_mark(remote, jvm, address) & ~unread);
}
