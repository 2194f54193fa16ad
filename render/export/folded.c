/* Folded stacks, as flame graph tools read them: "thread;outermost;...;innermost count". */
#include "base/text.h"
#include "render/render.h"

static void append_name(GString *line, const char *name)
{
    g_autofree char *safe = text_for_terminal(*name ? name : "[unknown]");
    g_string_append_printf(line, "%s%s", line->len ? ";" : "", g_strdelimit(safe, ";", ':'));
}

static char *fold(const struct profile_stack *stack)
{
    GString *line = g_string_new(NULL);
    if (stack->thread)
        append_name(line, stack->thread);
    for (size_t i = stack->depth; i-- > 0;) {
        if (stack->frames[i]->outer)
            append_name(line, stack->frames[i]->outer);
        append_name(line, stack->frames[i]->function);
    }
    return g_string_free(line, FALSE);
}

static int compare_lines(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    return strcmp(a, b);
}

static gboolean write_line(void *line, void *count, void *out)
{
    fprintf(out, "%s %zu\n", (char *)line, GPOINTER_TO_SIZE(count));
    return FALSE;
}

int render_need_samples(const struct profile *profile, struct error *error)
{
    if (profile->stacks.rows->len == 0)
        return error_set(error, -ENODATA, "the profile holds no samples to export; its text report says why");
    return 0;
}

int render_folded(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options,
                  FILE *out, struct error *error)
{
    const GPtrArray *stacks = analysis->profile->stacks.rows;
    g_autoptr(GTree) counts = g_tree_new_full(compare_lines, NULL, g_free, NULL);
    ptr_array_foreach(const struct profile_stack, stack, stacks) {
        char *line = fold(stack);
        size_t count = GPOINTER_TO_SIZE(g_tree_lookup(counts, line)) + render_whole(stack->count);
        g_tree_insert(counts, line, GSIZE_TO_POINTER(count));
    }
    g_tree_foreach(counts, write_line, out);
    return render_need_samples(analysis->profile, error);
}
