/* Points, locations and durations, as typed. */
#include "base/spec.h"
#include "base/options.h"
#include "cli/client/usage.h"

#include <string.h>

static void check(int (*parse)(const char *, struct spec *, struct error *), const char *text)
{
    auto_spec spec = {0};
    struct error error = {""};
    if (parse(text, &spec, &error) < 0) {
        g_assert(error.text[0] && !spec.name);
        return;
    }
    g_assert(*spec.name && strstr(text, spec.name));
    g_assert((spec.kind == SPEC_LINE) == (spec.line > 0));
    g_assert((spec.kind == SPEC_USDT) == (spec.provider != NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    check(spec_parse_point, text);
    check(spec_parse_location, text);
    int64_t duration_ns;
    struct error error;
    if (duration_parse(text, &duration_ns, &error) == 0)
        g_assert(duration_ns >= OPTIONS_MIN_DURATION_NS && duration_ns <= OPTIONS_MAX_DURATION_NS);
    return 0;
}
