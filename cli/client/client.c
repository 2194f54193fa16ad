#include "cli/client/client.h"

#include "base/files.h"
#include "base/host.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

const char *client_socket_path(void)
{
    const char *path = g_getenv("CAUSAL_SOCKET");
    return path && *path ? path : WIRE_DEFAULT_SOCKET;
}

/* In a session of its own, a Ctrl-C reaches the daemon only as the client's request to stop. */
static void prepare_daemon(void *unused)
{
    (void)unused;
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static int spawn_daemon(struct client *client, int listener, struct error *error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "");
    g_autofree char *program = g_build_filename(folder, "causald", NULL);
    const char *argv[] = {program, "--private", "--state-dir", client->private_folder, NULL};
    g_autoptr(GError) problem = NULL;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, prepare_daemon, NULL,
            -1, -1, -1, &listener, (int[]){WIRE_PRIVATE_FD}, 1, &client->private_pid, NULL, NULL, NULL,
            &problem))
        return error_set(error, -ENOEXEC, "cannot start a private daemon: %s", problem->message);
    return 0;
}

static int start_private(struct client *client, struct error *error)
{
    if (geteuid() != 0)
        return error_set(error, -ECONNREFUSED,
                         "no daemon listens on %s, and a private one needs root; run this with sudo, or have "
                         "root run `systemctl start causald` and add you to the group causal",
                         client->socket_path);
    if (host_check_pid_namespace(error) < 0)
        return -ECONNREFUSED;
    g_autoptr(GError) problem = NULL;
    client->private_folder = g_dir_make_tmp("causald-XXXXXX", &problem);
    if (!client->private_folder)
        return error_set(error, -EIO, "%s; set TMPDIR to a folder that can be written", problem->message);
    g_free(client->socket_path);
    client->socket_path = g_build_filename(client->private_folder, WIRE_PRIVATE_SOCKET, NULL);
    auto_fd listener = wire_listen(client->socket_path, error);
    return listener < 0 ? listener : spawn_daemon(client, listener, error);
}

int client_open(struct client *client, bool may_start_private, struct error *error)
{
    *client = (struct client){.socket_path = g_strdup(client_socket_path())};
    auto_fd fd = wire_connect(client->socket_path, error);
    if (fd == -EACCES)
        return error_set(error, fd,
                         "permission denied on %s; use sudo, or join the group causal and log in again",
                         client->socket_path);
    if (fd != -ENOENT && fd != -ECONNREFUSED)
        return MIN(fd, 0);
    if (may_start_private)
        return start_private(client, error);
    return error_set(
        error, -ECONNREFUSED,
        "no daemon listens on %s; run `systemctl start causald`, or profile as root with `run` or "
        "`experiment start --wait -o FILE`, which need none",
        client->socket_path);
}

void client_close(struct client *client)
{
    if (client->private_pid) {
        kill(client->private_pid, SIGTERM);
        kill(client->private_pid, SIGCONT);
        waitpid(client->private_pid, NULL, 0);
    }
    if (client->private_folder)
        folder_remove(client->private_folder);
    g_free(client->private_folder);
    g_free(client->socket_path);
    *client = (struct client){0};
}

/* A link takes no room, which may be what is lacking. */
char *client_keep_profile(const struct client *client, const char *id)
{
    if (!client->private_folder)
        return g_strdup(id);
    g_autofree char *stored = g_strdup_printf("%s/%s.jsonl", client->private_folder, id);
    g_autofree char *kept = g_strconcat(client->private_folder, ".jsonl", NULL);
    return link(stored, kept) == 0 ? g_steal_pointer(&kept) : NULL;
}

int client_send(const struct client *client, const char *method, json_t *parameters, struct fds *fds,
                const char *flag, struct wire **wire, struct error *error)
{
    auto_json call = json_pack("{ss+ so}", "method", WIRE_INTERFACE ".", method, "parameters", parameters);
    if (flag)
        json_object_set_new(call, flag, json_true());
    int fd = wire_connect(client->socket_path, error);
    if (fd < 0)
        return fd;
    *wire = wire_new(fd, WIRE_MAX_REPLY_BYTES);
    /* A daemon that hangs up early has said why, and client_receive() finds that. */
    wire_send(*wire, json_incref(call), fds);
    wire_drain(*wire, WIRE_NO_DEADLINE);
    return 0;
}

int client_receive(struct wire *wire, json_t **parameters, struct fds *fds, struct error *error)
{
    auto_json reply = NULL;
    int r = wire_receive(wire, &reply, fds);
    if (r == -EAGAIN)
        return r;
    if (r < 0)
        return error_set(error, r, "the connection to the daemon was lost; see `journalctl -u causald`");
    json_t *content = json_object_get(reply, "parameters");
    if (json_object_get(reply, "error")) {
        const char *message = json_member_text(content, "message");
        return error_set(error, -EREMOTEIO, "%s", *message ? message : json_member_text(reply, "error"));
    }
    *parameters = json_incref(content);
    return json_member_true(reply, "continues");
}

int client_call(const char *method, json_t *parameters, json_t **reply, struct fds *fds, struct error *error)
{
    auto_json owned = parameters;
    auto_client client;
    g_autoptr(wire_t) wire = NULL;
    int r = client_open(&client, false, error);
    if (r == 0)
        r = client_send(&client, method, json_incref(owned), NULL, NULL, &wire, error);
    if (r < 0)
        return r;
    while ((r = client_receive(wire, reply, fds, error)) == -EAGAIN)
        poll(&(struct pollfd){.fd = wire_fd(wire), .events = POLLIN}, 1, -1);
    return MIN(r, 0);
}

int client_fetch_profile(const char *id, int *fd, struct error *failure, struct error *error)
{
    auto_json reply = NULL;
    auto_fds fds = {0};
    auto_json record = NULL;
    int r = client_call("Status", json_pack("{so}", "id", json_text(id)), &record, &fds, error);
    if (r == 0 && g_str_equal(json_member_text(record, "state"), "failed"))
        error_set(failure, 0, "%s", json_member_text(record, "reason"));
    if (r == 0)
        r = client_call("OpenProfile", json_pack("{so}", "id", json_text(id)), &reply, &fds, error);
    if (r == 0)
        *fd = fds_take(&fds, json_object_get(reply, "profile_fd"));
    return r;
}

int client_list_rounds(json_t **rounds, struct error *error)
{
    auto_json reply = NULL;
    int r = client_call("ListRounds", json_object(), &reply, NULL, error);
    if (r == 0)
        *rounds = json_incref(json_object_get(reply, "rounds"));
    return r;
}
