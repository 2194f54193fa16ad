/* Follows the messages on each connection, and tells what each chunk holds. It makes no system call. */
#pragma once

#include "base/base.h"
#include "daemon/protocols/chunk.h"

struct message_reader *message_reader_new(void);
void message_reader_free(struct message_reader *reader);
typedef struct message_reader message_reader_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(message_reader_t, message_reader_free)

/* An executable or a script of the target. The text must last. */
void message_reader_add_program(struct message_reader *reader, const void *text, size_t size);

/* Gives struct chunk_part for struct chunk, whose bytes follow one another in `bytes`. With `gap`, chunks may
 * be missing before these. */
GArray *message_reader_read(struct message_reader *reader, bool gap, const GArray *chunks,
                            const uint8_t *bytes);

/* NULL after the last. */
const struct label *message_reader_label(const struct message_reader *reader, uint32_t id);
