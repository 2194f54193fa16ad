#include "render/render.h"

void render_dump(const json_t *document, FILE *out)
{
    /* In ASCII, so that no control character of any range reaches a terminal. */
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

int render_json(const struct analysis *analysis, G_GNUC_UNUSED const struct render_options *options,
                FILE *out, G_GNUC_UNUSED struct error *error)
{
    json_auto_t *document = render_document(analysis);
    render_dump(document, out);
    return 0;
}
