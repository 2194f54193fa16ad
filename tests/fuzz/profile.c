/* Any bytes as a profile, ours or Coz's, through the analysis, every format and diff. */
#include "cli/report/diff.h"
#include "cli/report/render.h"

#include <sys/mman.h>
#include <unistd.h>

static void write_all(const struct analysis *analysis, FILE *out)
{
    static render_fn *const formats[] = {render_text, render_json, render_coz, render_pprof, render_folded};
    struct error error;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        formats[i](analysis, &(struct render_options){.all = true}, out, &error);

    g_autoptr(GPtrArray) comparisons = comparisons_new(analysis, analysis, NULL);
    struct diff diff = {analysis->profile, analysis->profile, comparisons, true};
    diff_text(&diff, out, &error);
    diff_json(&diff, out, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    auto_fd fd = memfd_create("profile", 0);
    auto_profile profile = profile_new();
    if (write(fd, data, size) < 0 || profile_read(profile, fd, "input", &error) < 0)
        return 0;
    profile_check_builds(profile, &error);
    profile_complete_stacks(profile);
    auto_analysis analysis = analysis_new(profile);

    json_auto_t *document = render_document(analysis);
    g_assert(json_array_size(json_object_get(document, "results")) == analysis->results->len);
    g_assert(analysis->results->len > 0 || json_array_size(json_object_get(document, "warnings")) > 0);

    FILE *out = fopen("/dev/null", "we");
    write_all(analysis, out);
    fclose(out);
    return 0;
}
