#include "daemon/languages/ruby/code.h"

#include "causald/languages/ruby.h"

#define TYPE_MASK 0x1f
#define TYPE_STRING 5
#define TYPE_ARRAY 7
#define STRING_OUTSIDE (1 << 13)
#define ARRAY_INSIDE (1 << 13)
#define BODY_LOCATION 64

struct location {
    uint64_t path, base_label, label, first_line;
};

struct line_table {
    uint64_t entries, positions, count, ranks;
};

/* The ranks tell how many entries begin at or before an instruction: the first few as numbers, and the rest
 * as a bit for each. */
#define PLAIN_RANKS 54
#define PLAIN_RANKS_IN_WORD 9
#define BLOCK_BITS 512

struct rank_block {
    uint32_t before;
    uint64_t unused, bits[BLOCK_BITS / 64];
};

struct code {
    struct line_table lines;
    unsigned first_line;
    char names[]; /* the function, and then the file */
};

static char *read_text(const struct remote *remote, unsigned version, uint64_t object)
{
    uint64_t words[4];
    if (!remote_read(remote, object, words, sizeof(words)) || (words[0] & TYPE_MASK) != TYPE_STRING)
        return NULL;
    bool outside = words[0] & STRING_OUTSIDE;
    if (version < 302 && !outside)
        return remote_text(remote, object + 16, PLACE_MAX_TEXT);
    return remote_text(remote, outside ? words[3] : object + 24, MIN(words[2], PLACE_MAX_TEXT));
}

/* It may be a pair: as it was given, and the real one or nil. */
static char *read_path(const struct remote *remote, unsigned version, uint64_t object)
{
    uint64_t flags = remote_word(remote, object);
    if ((flags & TYPE_MASK) != TYPE_ARRAY)
        return read_text(remote, version, object);
    uint64_t pair = flags & ARRAY_INSIDE ? object + 16 : remote_word(remote, object + 32);
    return read_text(remote, version, remote_word(remote, pair + 8))
               ?: read_text(remote, version, remote_word(remote, pair));
}

/* Outside any method, Ruby has names like "<main>" and "block in <class:Shop>" for many pieces. */
static char *function_name(const char *label, const char *file, unsigned first_line)
{
    g_autofree char *base = g_path_get_basename(file);
    if (!g_str_has_suffix(label, ">") || !strchr(label, '<') || g_str_has_suffix(label, "<=>"))
        return g_strdup(label);
    return *label == '<' ? g_strdup_printf("%s of %s", label, base)
                         : g_strdup_printf("block at %s:%u", base, first_line);
}

static struct code *read_code(const struct remote *remote, unsigned version, struct managed_frame frame)
{
    struct ruby_body body;
    struct location location;
    struct code head = {0};
    if (!remote_read(remote, frame.code, &body, sizeof(body)) || ruby_check(&body) != frame.detail >> 32 ||
        !remote_read(remote, frame.code + BODY_LOCATION, &location, sizeof(location)) ||
        !remote_read(remote, frame.code + (version < 302 ? 120 : 112), &head.lines, sizeof(head.lines)))
        return NULL;
    head.first_line = (uint32_t)location.first_line >> (version < 302);
    g_autofree char *label = read_text(remote, version, location.label),
                    *file = read_path(remote, version, location.path);
    if (!label || !file)
        return NULL;
    g_autofree char *function = function_name(label, file, head.first_line);
    struct code *code = g_malloc(sizeof(*code) + strlen(function) + strlen(file) + 2);
    *code = head;
    stpcpy(stpcpy(code->names, function) + 1, file);
    return code;
}

static uint32_t rank_of(const struct remote *remote, uint64_t ranks, uint32_t index)
{
    if (index < PLAIN_RANKS)
        return remote_word(remote, ranks + index / PLAIN_RANKS_IN_WORD * sizeof(uint64_t)) >>
                   index % PLAIN_RANKS_IN_WORD * 7 &
               0x7f;
    index -= PLAIN_RANKS;
    ranks += PLAIN_RANKS / PLAIN_RANKS_IN_WORD * sizeof(uint64_t);
    struct rank_block block;
    if (!remote_read(remote, ranks + index / BLOCK_BITS * sizeof(block), &block, sizeof(block)))
        return 0;
    for (uint32_t bit = 0; bit <= index % BLOCK_BITS; bit++)
        block.before += block.bits[bit / 64] >> bit % 64 & 1;
    return block.before;
}

static unsigned line_of(const struct remote *remote, unsigned version, const struct line_table *lines,
                        uint32_t next)
{
    uint32_t count = lines->count, rank = count == 1 ? 1 : rank_of(remote, lines->ranks, next ? next - 1 : 0);
    int32_t line =
        rank - 1 < count
            ? (int32_t)remote_number(remote, lines->entries + (rank - 1) * (version < 301 ? 8ULL : 12ULL), 4)
            : 0;
    return MAX(line, 0);
}

/* A program in a folder `bin` only starts a gem. */
static bool is_library(const char *file)
{
    const char *name = strrchr(file, '/');
    return strstr(file, "/gems/") || strstr(file, "/lib/ruby/") || strstr(file, "/share/ruby") ||
           *file == '<' ||
           (name && name - file >= 4 && g_str_has_prefix(name - 4, "/bin/") && !strchr(name, '.'));
}

bool ruby_describe_code(const struct remote *remote, unsigned version, struct managed_frame frame,
                        GArray *places)
{
    uint64_t key = frame.code << 16 ^ frame.detail >> 32;
    const struct code *code =
        remote_recall(remote, key) ?: remote_keep(remote, key, read_code(remote, version, frame));
    if (!code)
        return false;
    const char *function = code->names, *file = function + strlen(function) + 1;
    g_autofree char *full_name = places_full_name(function, file, code->first_line, 0);
    places_add(places, (struct managed_place){is_library(file) ? PLACE_LIBRARY : PLACE_OWN, function, file,
                                              line_of(remote, version, &code->lines, (uint32_t)frame.detail)
                                                  ?: code->first_line,
                                              code->first_line, .full_name = full_name});
    return true;
}
