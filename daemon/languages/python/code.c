#include "daemon/languages/python/code.h"

#include "daemon/languages/python/lines.h"
#include "daemon/languages/python/roles.h"

#define OBJECT_TYPE 8
#define TYPE_NAME 24
#define MOST_TABLE_BYTES (1 << 20)

struct code {
    unsigned minor, first_line;
    enum place_role role;
    size_t table_size;
    const char *function, *file, *full_name; /* these follow the table */
    uint8_t table[];
};

char *python_read_text(const struct remote *remote, const struct python_layout *layout, uint64_t object,
                       uint32_t *hash)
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
    *hash = python_hash(head.length, words, length * width);
    GString *text = g_string_sized_new(length);
    for (uint64_t i = 0; i < length; i++) {
        gunichar character = 0;
        memcpy(&character, (const char *)words + i * width, width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, false);
}

static bool is_code(const struct remote *remote, uint64_t type)
{
    char name[sizeof("code")];
    return remote_read(remote, remote_word(remote, type + TYPE_NAME), name, sizeof(name)) &&
           memcmp(name, "code", sizeof(name)) == 0;
}

/* The sampler cannot read a page that the process has never touched, and then leaves that part out. */
static bool has_check(const uint32_t hashes[3], uint32_t check)
{
    uint32_t missing = hashes[0] + hashes[1] + hashes[2] - check;
    return !missing || missing == hashes[0] || missing == hashes[1] || missing == hashes[2];
}

static struct code *read_code(const struct remote *remote, const struct python_version *version,
                              struct managed_frame frame)
{
    const struct python_layout *layout = &version->layout;
    uint64_t words[PYTHON_CODE_BYTES / sizeof(uint64_t)],
        address = frame.code % (1ULL << PYTHON_ADDRESS_BITS);
    if (!remote_read(remote, address, words, sizeof(words)) || !is_code(remote, words[OBJECT_TYPE / 8]))
        return NULL;
    uint32_t first_line, hashes[3];
    memcpy(&first_line, (const char *)words + layout->code_first_line, sizeof(first_line));
    g_autofree char *function = python_read_text(remote, layout, words[layout->code_name / 8], &hashes[0]);
    g_autofree char *file = python_read_text(remote, layout, words[layout->code_file / 8], &hashes[1]);
    uint64_t lines = words[layout->code_lines / 8], size = remote_word(remote, lines + PYTHON_BYTES_LENGTH);
    g_autofree uint8_t *table = size <= MOST_TABLE_BYTES ? g_malloc(size + 1) : NULL;
    if (!function || !file || !table || !remote_read(remote, lines + PYTHON_BYTES_DATA, table, size))
        return NULL;
    __u64 start[PYTHON_CHECKED_TABLE_WORDS] = {0};
    memcpy(start, table, MIN(size, sizeof(start)));
    hashes[2] = python_hash(size, start, MIN(size, sizeof(start)));
    if (PYTHON_CODE_WORD(address, first_line) != frame.code || !has_check(hashes, frame.detail >> 32))
        return NULL;

    /* Only lambdas, comprehensions and the like can share a line. */
    unsigned column = g_str_has_suffix(function, ">") ? python_first_column(version->minor, table, size) : 0;
    g_autofree char *full_name = places_full_name(function, file, first_line, column);
    struct code *code =
        g_malloc(sizeof(*code) + size + strlen(function) + strlen(file) + strlen(full_name) + 3);
    *code = (struct code){version->minor, first_line, python_role(function, file), .table_size = size};
    char *at = mempcpy(code->table, table, size);
    code->function = at;
    code->file = at = stpcpy(at, function) + 1;
    code->full_name = at = stpcpy(at, file) + 1;
    stpcpy(at, full_name);
    return code;
}

struct managed_frame python_frame_at(const struct remote *remote, const struct python_version *version,
                                     uint64_t frame)
{
    const struct python_layout *layout = &version->layout;
    uint64_t code = remote_word(remote, frame + layout->frame_code) & ~UINT64_C(7),
             words[PYTHON_CODE_BYTES / 8] = {0};
    uint32_t position = remote_number(remote, frame + layout->frame_position, sizeof(position)), first_line,
             hashes[2] = {0};
    position = layout->code_instructions ? position - code - layout->code_instructions : 2 * position;
    remote_read(remote, code, words, sizeof(words));
    memcpy(&first_line, (const char *)words + layout->code_first_line, sizeof(first_line));
    g_free(python_read_text(remote, layout, words[layout->code_name / 8], &hashes[0]));
    g_free(python_read_text(remote, layout, words[layout->code_file / 8], &hashes[1]));
    __u64 start[PYTHON_CHECKED_TABLE_WORDS] = {0}, lines = words[layout->code_lines / 8];
    uint64_t size = remote_word(remote, lines + PYTHON_BYTES_LENGTH);
    remote_read(remote, lines + PYTHON_BYTES_DATA, start, MIN(size, sizeof(start)));
    uint32_t check = hashes[0] + hashes[1] + python_hash(size, start, MIN(size, sizeof(start)));
    return (struct managed_frame){PYTHON_CODE_WORD(code, first_line), (uint64_t)check << 32 | position,
                                  false};
}

bool python_describe_code(const struct remote *remote, const struct python_version *version,
                          struct managed_frame frame, GArray *places)
{
    uint64_t key = frame.code >> PYTHON_ADDRESS_BITS << 32 | frame.detail >> 32;
    const struct code *code = remote_recall(remote, key);
    if (!code && version)
        code = remote_keep(remote, key, read_code(remote, version, frame));
    /* The interpreter's own helpers, such as the one that follows __init__, have no source. */
    if (!code || !code->first_line)
        return code != NULL;
    /* A frame that has not begun is just before its code, and so has no line. */
    unsigned line =
        python_line(code->minor, code->table, code->table_size, code->first_line, (uint32_t)frame.detail);
    places_add(places,
               (struct managed_place){code->role, code->function, code->file, line ?: code->first_line,
                                      code->first_line, .full_name = code->full_name});
    return true;
}
