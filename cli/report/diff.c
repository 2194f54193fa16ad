#include "cli/report/files.h"

int diff_verb(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv, G_GNUC_UNUSED report_fetch_fn *fetch)
{
    return files_fail(EXIT_FAILURE, "diff is not implemented");
}
