/* The way to a daemon: the one that listens, or a private one that lasts as long as this command. */
#pragma once

#include "base/wire.h"

#include <sys/types.h>

struct client {
    char *socket_path;
    char *private_folder; /* NULL unless the daemon is private */
    pid_t private_pid;
};

/* CAUSAL_SOCKET, or the default. */
const char *client_socket_path(void);

/* Fails with -ECONNREFUSED if no daemon listens and no private one may or can be started. */
int client_open(struct client *client, bool may_start_private, struct error *error);

/* Ends the private daemon. A zeroed client may be closed. */
void client_close(struct client *client);
#define auto_client __attribute__((cleanup(client_close))) struct client

/* Makes an experiment's profile outlive a private daemon. Returns what `causalctl report` then takes, an id
 * or a path, or NULL. Free it. */
char *client_keep_profile(const struct client *client, const char *id);

/* Connects and sends a call. Takes `parameters` and empties `fds`. `flag` is "more", "oneway" or NULL. */
int client_send(const struct client *client, const char *method, json_t *parameters, struct fds *fds,
                const char *flag, struct wire **wire, struct error *error);

/* Takes a reply's parameters, if one has come; -EAGAIN if not. Returns 1 if more replies follow, else 0. */
int client_receive(struct wire *wire, json_t **parameters, struct fds *fds, struct error *error);

/* One call to the listening daemon, with its one reply. Takes `parameters`; `fds` may be NULL. */
int client_call(const char *method, json_t *parameters, json_t **reply, struct fds *fds, struct error *error);

/* Opens a stored experiment's profile for reading. `failure` gets the reason if the experiment failed. */
int client_fetch_profile(const char *id, int *fd, struct error *failure, struct error *error);

/* The records of the rounds that the watches have kept, oldest first. */
int client_list_rounds(json_t **rounds, struct error *error);
