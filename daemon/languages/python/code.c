#include "daemon/languages/python/code.h"

#include "daemon/languages/python/lines.h"
#include "daemon/languages/python/roles.h"

#define OBJECT_TYPE 8
#define OBJECT_LENGTH 16
#define TYPE_NAME 24
#define BYTES_DATA 32
#define MOST_TABLE_BYTES (1 << 20)

char *python_read_text(const struct remote *remote, const struct python_layout *layout, uint64_t object,
                       uint32_t *check)
{
    struct python_text head;
    if (!remote_read(remote, object, &head, sizeof(head)))
        return NULL;
    uint64_t length = MIN(head.length, PLACE_MAX_TEXT), width = PYTHON_TEXT_WIDTH(head.state);
    __u64 words[PLACE_MAX_TEXT * sizeof(gunichar) / sizeof(__u64)] = {0};
    object += head.state & PYTHON_TEXT_ASCII ? layout->text_ascii : layout->text_other;
    if (!(head.state & PYTHON_TEXT_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        !remote_read(remote, object, words, length * width))
        return NULL;
    *check = python_check_text(*check, words, length * width);
    GString *text = g_string_sized_new(length);
    for (uint64_t i = 0; i < length; i++) {
        gunichar character = 0;
        memcpy(&character, (const char *)words + i * width, width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

static unsigned read_line(const struct remote *remote, const struct python_version *version, uint64_t object,
                          unsigned first_line, uint32_t position)
{
    /* A frame that has not begun is just before its code. */
    if (position > INT32_MAX)
        return first_line;
    size_t size = MIN(remote_word(remote, object + OBJECT_LENGTH), MOST_TABLE_BYTES);
    g_autofree uint8_t *table = g_malloc(size + 1);
    return remote_read(remote, object + BYTES_DATA, table, size)
               ? python_line(version->minor, table, size, first_line, position)
               : 0;
}

static bool is_code(const struct remote *remote, uint64_t type)
{
    char name[sizeof("code")];
    return remote_read(remote, remote_word(remote, type + TYPE_NAME), name, sizeof(name)) &&
           memcmp(name, "code", sizeof(name)) == 0;
}

bool python_describe_code(const struct remote *remote, const struct python_version *version,
                          struct managed_frame frame, GArray *places)
{
    const struct python_layout *layout = &version->layout;
    uint64_t words[PYTHON_CODE_BYTES / sizeof(uint64_t)];
    if (!remote_read(remote, frame.code, words, sizeof(words)) || !is_code(remote, words[OBJECT_TYPE / 8]))
        return false;
    uint32_t first_line;
    memcpy(&first_line, (const char *)words + layout->code_first_line, sizeof(first_line));
    uint64_t lines = words[layout->code_lines / 8];
    uint32_t check = mix(lines, first_line);
    g_autofree char *function = python_read_text(remote, layout, words[layout->code_name / 8], &check);
    g_autofree char *file = python_read_text(remote, layout, words[layout->code_file / 8], &check);
    if (!function || !file || check != frame.detail >> 32)
        return false;
    /* The interpreter's own helpers, such as the one that follows __init__, have no source. */
    if (!first_line)
        return true;
    unsigned line = read_line(remote, version, lines, first_line, (uint32_t)frame.detail);
    places_add(places, (struct managed_place){python_role(function, file), function, file, line ?: first_line,
                                              first_line});
    return true;
}
