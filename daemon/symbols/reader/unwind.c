#include "daemon/symbols/reader/unwind.h"

#include "daemon/symbols/reader/infer.h"

#define PADDING_BYTES 15         /* between functions, at most */
#define MOST_GAP_BYTES (1 << 20) /* a longer one is made by a compiler, as V8's built-in code is */
#define MOST_INFERRED_BYTES (4 << 20)

static void infer_gaps(const struct binary *binary, const GArray *described, GArray *rows)
{
    uint64_t left = MOST_INFERRED_BYTES;
    array_foreach(struct range, section, binary->code) {
        struct range gap = {section->low, 0};
        for (guint i = 0; gap.low < section->high; i++) {
            struct range next = i < described->len ? g_array_index(described, struct range, i)
                                                   : (struct range){UINT64_MAX, UINT64_MAX};
            gap.high = MIN(MIN(next.low, section->high), UINT32_MAX);
            if (gap.high > gap.low + PADDING_BYTES && gap.high - gap.low <= MIN(left, MOST_GAP_BYTES)) {
                left -= gap.high - gap.low;
                infer_rows(binary, gap, rows);
            }
            gap.low = MAX(gap.low, next.high);
        }
    }
}

GArray *binary_unwind_rows(const struct binary *binary)
{
    GArray *rows = array_new(struct unwind_row);
    g_autoptr(GArray) described = array_new(struct range);
    binary_read_frames(binary, described, rows);
    if (binary->has_go_table) {
        golang_add_unwind_rows(&binary->go, rows);
        ranges_add(described, binary->go.text, golang_function(&binary->go, binary->go.count - 1).code.high);
    }
    ranges_merge(described);
    array_foreach(struct range, stubs, binary->stubs) {
        if (ranges_find(described, stubs->low) || stubs->high > UINT32_MAX)
            continue;
        /* lld describes no PLT, nor does any linker on arm64. */
        unwind_rows_add(rows, stubs->low, binary->processor->at_entry);
        unwind_rows_add(rows, stubs->high, (struct unwind_row){.rule = UNWIND_NONE});
    }
    g_array_append_vals(described, binary->stubs->data, binary->stubs->len);
    ranges_merge(described);
    if (binary->processor->machine == EM_X86_64)
        infer_gaps(binary, described, rows);
    unwind_rows_finish(rows);
    return rows;
}
