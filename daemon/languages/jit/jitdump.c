/* A jitdump is a header and then records, each with its kind, its size and its time. The format is that of
 * tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include "base/order.h"
#include "daemon/languages/jit/formats.h"

#define MAGIC 0x4A695444
#define HEADER_BYTES 40
#define FLAG_CYCLE_TIMES 1
#define RECORD_HEAD_BYTES 16
#define SAME_FILE "\xff"
/* perf once wrapped each piece of code in an ELF file and forgot its header. LLVM and V8 make up for that. */
#define ELF_HEADER_BYTES 64

enum record_kind {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES,
};

COMPARATOR(by_offset, struct code_line, ORDER(a.offset, b.offset));

static void read_lines(struct parser *parser, struct cursor record)
{
    g_clear_pointer(&parser->lines, g_array_unref);
    parser->lines = g_array_new(false, false, sizeof(struct code_line));
    parser->lines_address = cursor_number(&record, 8);
    struct code_line line = {0};
    for (uint64_t left = cursor_number(&record, 8); left && cursor_more(&record); left--) {
        uint64_t offset = cursor_number(&record, 8) - parser->lines_address;
        line.offset = (uint32_t)offset;
        line.line = (uint32_t)cursor_number(&record, 4);
        cursor_take(&record, 4); /* the column */
        const char *file = cursor_string(&record);
        line.file = g_str_equal(file, SAME_FILE) ? line.file : codes_keep(&parser->codes, file);
        if (!record.bad && offset == line.offset && line.line <= INT32_MAX)
            g_array_append_val(parser->lines, line);
    }
    g_array_sort(parser->lines, by_offset);
}

static void fit_lines(GArray *lines, uint64_t code_size)
{
    struct code_line *all = (struct code_line *)(void *)lines->data;
    if (!lines->len || all[0].offset < ELF_HEADER_BYTES ||
        (all[0].offset > ELF_HEADER_BYTES && all[lines->len - 1].offset <= code_size))
        return;
    for (guint i = 0; i < lines->len; i++)
        all[i].offset -= ELF_HEADER_BYTES;
}

static void read_load(struct parser *parser, struct cursor record, int64_t time_ns)
{
    g_autoptr(GArray) lines = g_steal_pointer(&parser->lines);
    struct code code = {.since_ns = time_ns};
    cursor_take(&record, 16); /* the process, the thread, and the address once more */
    code.start = cursor_number(&record, 8);
    code.size = cursor_number(&record, 8);
    cursor_take(&record, 8); /* its number */
    code.name = codes_keep(&parser->codes, cursor_string(&record));
    if (lines && parser->lines_address == code.start) {
        fit_lines(lines, code.size);
        code.lines = lines;
    }
    if (!record.bad)
        codes_add(&parser->codes, code);
}

static void read_move(struct parser *parser, struct cursor record, int64_t time_ns)
{
    cursor_take(&record, 16);
    const struct code *before = codes_find(&parser->codes, cursor_number(&record, 8), INT64_MAX);
    struct code code = {.since_ns = time_ns};
    code.start = cursor_number(&record, 8);
    code.size = cursor_number(&record, 8);
    if (!before || record.bad)
        return;
    code.name = before->name;
    code.lines = before->lines;
    codes_add(&parser->codes, code);
}

/* Both return the size of what they have read, which may reach beyond the stretch; 0 if it is not complete.
 */
static uint64_t read_header(struct parser *parser, struct cursor bytes)
{
    uint64_t magic = cursor_number(&bytes, 4);
    cursor_take(&bytes, 4); /* the version */
    uint64_t size = cursor_number(&bytes, 4);
    cursor_take(&bytes, 20); /* the machine, the process and the time */
    parser->timed = !(cursor_number(&bytes, 8) & FLAG_CYCLE_TIMES);
    parser->broken = !bytes.bad && (magic != MAGIC || size < HEADER_BYTES);
    return bytes.bad || parser->broken ? 0 : size;
}

static uint64_t read_record(struct parser *parser, struct cursor bytes)
{
    size_t there = bytes.size - bytes.at;
    uint64_t kind = cursor_number(&bytes, 4), size = cursor_number(&bytes, 4),
             time = cursor_number(&bytes, 8);
    parser->broken = !bytes.bad && size < RECORD_HEAD_BYTES;
    if (bytes.bad || parser->broken || there < MIN(size, STRETCH_BYTES))
        return 0;
    /* A time that is yet to come is by another clock than the samples'. */
    int64_t time_ns = parser->timed && time <= (uint64_t)parser->now_ns ? (int64_t)time : 0;
    struct cursor record = cursor_take(&bytes, MIN(size, there) - RECORD_HEAD_BYTES);
    if (kind == RECORD_LOAD)
        read_load(parser, record, time_ns);
    else if (kind == RECORD_MOVE)
        read_move(parser, record, time_ns);
    else if (kind == RECORD_LINES)
        read_lines(parser, record);
    return size;
}

void jitdump_parse(struct parser *parser, struct cursor stretch)
{
    for (uint64_t size = 1; size && cursor_more(&stretch); cursor_take(&stretch, size)) {
        size = parser->offset ? read_record(parser, stretch) : read_header(parser, stretch);
        parser->offset += size;
    }
}
