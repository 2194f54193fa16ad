/* The shape of a statement: its keywords, operators and the schema's names, and nothing of its values. */
#pragma once

#include "daemon/protocols/protocol.h"

enum dialect {
    DIALECT_POSTGRESQL,
    DIALECT_MYSQL,
};

#define SHAPE_BYTES 1024

/* Empty if the text has no statement. */
void sql_shape(enum dialect dialect, struct view text, char shape[static SHAPE_BYTES]);

/* The labels of running a statement and, unless that is NULL, of only preparing it. 0 if there is none. */
uint16_t sql_label(struct talk *talk, enum dialect dialect, struct view text, uint16_t *preparing);

/* A statement that was prepared under a name or number, which `key` stands for. */
void sql_remember(struct talk *talk, uint64_t key, uint16_t label);
uint16_t sql_recall(struct talk *talk, enum dialect dialect, uint64_t key);

uint16_t sql_command(struct talk *talk, enum dialect dialect, const char *name);
