/* The socket's methods, which docs/protocol.md describes. */
#pragma once

#include "daemon/control/connection.h"

/* Answers the call, or leaves the connection waiting for a task. The caller sends an error. */
int methods_call(struct connection *connection, const json_t *call, struct fds *fds, struct error *error);
