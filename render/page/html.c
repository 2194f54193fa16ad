/* One page that needs nothing else: the template that the build assembles from this folder, with the JSON
 * report in it. Its script puts names into the page only as text. */
#include "render/page/explore.h"
#include "render/page/sources.h"
#include "render/render.h"

#define DATA_MARK "{\"report\": \"goes here\"}"

extern const char html_template[];

/* The replay as WebAssembly, in base64. */
static const char replayer[] =
#include "replayer.inc"
    ;

/* Without a "<", nothing in the data can end its script element. */
static int write_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(bytes[i], out);
    return 0;
}

int render_html(const struct analysis *analysis, const struct render_options *options, FILE *out,
                G_GNUC_UNUSED struct error *error)
{
    json_auto_t *document = render_document(analysis);
    json_object_set_new(document, "sources", sources_excerpts(analysis, options->source_dir));
    explore_add(document, analysis);
    if (analysis->forecaster)
        json_object_set_new(document, "replayer", json_string(replayer));

    const char *mark = strstr(html_template, DATA_MARK);
    g_assert(mark);
    fwrite(html_template, 1, mark - html_template, out);
    json_dump_callback(document, write_escaped, out,
                       JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputs(mark + strlen(DATA_MARK), out);
    return 0;
}
