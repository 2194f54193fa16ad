/* Text from outside (names of functions, threads and files) made harmless for display. */
#pragma once

/* A copy that is valid UTF-8 and holds nothing that a terminal would act on: control characters
 * and direction overrides are spelt out, as in \x1b. NULL gives "". Free it with g_free. */
char *text_for_terminal(const char *text);
