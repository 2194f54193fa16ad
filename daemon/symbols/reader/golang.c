#include "daemon/symbols/reader/golang.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
#define ARM64_QUANTUM 4

/* Steps through a value that changes with the address. */
struct values {
    struct cursor deltas;
    struct range code; /* where `value` holds */
    uint64_t end, quantum;
    int32_t value;
};

static struct cursor subtable(struct cursor table, struct cursor *header)
{
    struct cursor rest = cursor_at(table, cursor_number(header, 8));
    header->bad |= rest.bad;
    return rest.bad ? rest : (struct cursor){.data = rest.data + rest.at, .size = rest.size - rest.at};
}

bool golang_init(struct golang *go, struct cursor table, uint64_t text)
{
    struct cursor header = table;
    uint32_t magic = cursor_number(&header, 4);
    cursor_take(&header, 2);
    go->is_arm64 = cursor_number(&header, 1) == ARM64_QUANTUM;
    cursor_take(&header, 1);
    go->count = cursor_number(&header, 8);
    cursor_take(&header, 8);
    uint64_t own_text = cursor_number(&header, 8);
    go->text = own_text ? own_text : text;
    go->names = subtable(table, &header);
    go->unit_files = subtable(table, &header);
    go->files = subtable(table, &header);
    go->values = subtable(table, &header);
    go->functions = subtable(table, &header);
    go->g_words = 0;
    go->flags_offset = magic == MAGIC_1_18 ? 37 : 41;
    return !header.bad && (magic == MAGIC_1_18 || magic == MAGIC_1_20) &&
           go->count < go->functions.size / 8 && go->text <= UINT32_MAX;
}

static uint64_t number_at(struct cursor table, uint64_t offset, size_t size)
{
    table = cursor_at(table, offset);
    return cursor_number(&table, size);
}

static const char *string_at(struct cursor table, uint64_t offset)
{
    table = cursor_at(table, offset);
    return cursor_string(&table);
}

struct golang_function golang_function(const struct golang *go, uint64_t index)
{
    struct cursor table = go->functions;
    uint64_t record = number_at(table, index * 8 + 4, 4);
    return (struct golang_function){
        .code = {go->text + number_at(table, index * 8, 4), go->text + number_at(table, index * 8 + 8, 4)},
        .name = string_at(go->names, number_at(table, record + 4, 4)),
        .sp_values = number_at(table, record + 16, 4),
        .file_values = number_at(table, record + 20, 4),
        .line_values = number_at(table, record + 24, 4),
        .unit = number_at(table, record + 32, 4),
        .flags = number_at(table, record + go->flags_offset, 1),
    };
}

static struct values values_of(const struct golang *go, const struct golang_function *function,
                               uint32_t offset)
{
    struct cursor deltas = cursor_at(go->values, offset);
    deltas.bad |= offset == 0;
    return (struct values){deltas,
                           {function->code.low, function->code.low},
                           function->code.high,
                           go->is_arm64 ? ARM64_QUANTUM : 1,
                           -1};
}

static bool values_next(struct values *values)
{
    uint32_t zigzag = cursor_leb(&values->deltas, false);
    bool is_first = values->code.low == values->code.high;
    uint32_t length = zigzag || is_first ? cursor_leb(&values->deltas, false) : 0;
    if (values->deltas.bad || length == 0 || values->code.high >= values->end)
        return false;
    values->value = (uint32_t)values->value + (-(zigzag & 1) ^ (zigzag >> 1));
    values->code =
        (struct range){values->code.high, MIN(values->code.high + length * values->quantum, values->end)};
    return true;
}

struct range golang_code(const struct golang *go, const struct golang_function *function)
{
    struct values line = values_of(go, function, function->line_values);
    while (values_next(&line))
        continue;
    return (struct range){function->code.low, line.code.high};
}

/* On arm64, a frame has the return address at its bottom, and the caller's frame pointer just below that. */
static struct unwind_row row_of(const struct golang *go, int32_t frame_size)
{
    if (!go->is_arm64)
        return (struct unwind_row){.rule = UNWIND_SP, .cfa_offset = (uint32_t)frame_size + 8};
    int64_t bottom = -(int64_t)frame_size;
    return unwind_row_arm64(UNWIND_SP, frame_size, frame_size ? bottom - 8 : 0, bottom);
}

/* These leave the goroutine's place in its g, and go on on the system stack. */
static bool switches_stacks(const char *name)
{
    static const char *const names[] = {"runtime.systemstack", "runtime.morestack",   "runtime.mcall",
                                        "runtime.asmcgocall",  "runtime.cgocallback", NULL};
    return g_strv_contains(names, name);
}

static struct unwind_row function_row(const struct golang *go, const struct golang_function *function,
                                      int32_t frame_size)
{
    struct unwind_row row = row_of(go, frame_size);
    if (function->flags & FLAG_TOP_FRAME)
        return (struct unwind_row){.rule = UNWIND_END};
    static const char *const idle[] = {"runtime.stealWork", "runtime.netpoll", "runtime.mPark",
                                       "runtime.notesleep", "runtime.stopm",   NULL};
    row.idles = g_strv_contains(idle, function->name);
    if (!(function->flags & FLAG_WRITES_SP))
        return row;
    /* The others call the vDSO or the C library there, and keep their frame pointer. */
    if (!switches_stacks(function->name))
        return !frame_size ? row : (struct unwind_row){.rule = go->is_arm64 ? UNWIND_NONE : UNWIND_RECORD};
    row.rule = UNWIND_GO;
    if (!go->is_arm64)
        row.g_words = go->g_words;
    return row;
}

void golang_add_unwind_rows(const struct golang *go, GArray *rows)
{
    for (uint64_t i = 0; i < go->count; i++) {
        struct golang_function function = golang_function(go, i);
        if (function.code.high > UINT32_MAX)
            continue;
        /* A call back from C seems to come from just before this one, until Go 1.20. */
        if (!go->is_arm64 && strcmp(function.name, "runtime.systemstack_switch") == 0)
            unwind_rows_add(rows, function.code.low - 1, row_of(go, 0));
        struct values frame = values_of(go, &function, function.sp_values);
        while (values_next(&frame))
            unwind_rows_add(rows, frame.code.low, function_row(go, &function, frame.value));
        unwind_rows_add(rows, frame.code.high, (struct unwind_row){.rule = UNWIND_NONE});
    }
}

void golang_add_lines(const struct golang *go, const struct golang_function *function, GArray *lines)
{
    struct values file = values_of(go, function, function->file_values);
    struct values line = values_of(go, function, function->line_values);
    uint64_t at = function->code.low;
    while ((at < file.code.high || values_next(&file)) && (at < line.code.high || values_next(&line))) {
        uint64_t index = (uint64_t)function->unit + (uint32_t)file.value;
        struct line row = {.address = at,
                           .file = string_at(go->files, number_at(go->unit_files, index * 4, 4)),
                           .line = line.value,
                           .is_statement = true};
        g_array_append_val(lines, row);
        at = MIN(file.code.high, line.code.high);
    }
    g_array_append_vals(lines, &(struct line){.address = at}, 1);
}
