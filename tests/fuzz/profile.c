/* Any bytes as a profile, ours or Coz's, through the analysis, every format and diff. */
#include "analysis/plan.h"
#include "render/diff.h"
#include "render/render.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define COLUMNS_MARK "\n#columns\n"

/* No mutation gets past a checksum. So what follows the mark is packed here, and replaces each COLUMNS. */
static GString *pack_columns(const uint8_t *data, size_t size)
{
    const uint8_t *mark = memmem(data, size, COLUMNS_MARK, strlen(COLUMNS_MARK));
    GString *text = g_string_new_len((const char *)data, mark ? mark + 1 - data : (gssize)size);
    if (!mark)
        return text;
    const uint8_t *columns = mark + strlen(COLUMNS_MARK);
    size_t room = ZSTD_compressBound(size);
    g_autofree uint8_t *packed = g_malloc(room);
    g_autofree char *encoded =
        g_base64_encode(packed, ZSTD_compress(packed, room, columns, data + size - columns, 1));
    g_string_replace(text, "COLUMNS", encoded, 4);
    return text;
}

static void write_all(const struct analysis *analysis, FILE *out)
{
    static render_fn *const formats[] = {render_text,  render_json, render_coz,
                                         render_pprof, render_otlp, render_folded};
    struct error error;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        formats[i](analysis, &(struct render_options){.all = true}, out, &error);

    g_autoptr(comparisons_t) comparisons = comparisons_new(analysis, analysis, NULL);
    g_autoptr(GArray) worse = regressions_find(comparisons, 5);
    struct diff diff = {analysis, analysis, comparisons, worse, .all = true};
    diff_text(&diff, out);
    diff_json(&diff, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    auto_fd fd = memfd_create("profile", 0);
    auto_profile profile = profile_new();
    g_autoptr(GString) text = pack_columns(data, size);
    if (write(fd, text->str, text->len) < 0 || profile_read(profile, fd, "input", &error) < 0)
        return 0;
    profile_check_builds(profile, &error);
    profile_complete_stacks(profile);
    auto_analysis analysis = analysis_new(profile);

    json_auto_t *document = render_document(analysis);
    g_assert(json_array_size(json_object_get(document, "results")) == analysis->results->len);
    g_assert(analysis->results->len > 0 || json_array_size(json_object_get(document, "warnings")) > 0);

    if (analysis->forecaster)
        g_array_unref(plan_find(analysis->forecaster, profile->points.rows->pdata[0], 20, 50).steps);

    FILE *out = fopen("/dev/null", "we");
    write_all(analysis, out);
    fclose(out);
    return 0;
}
