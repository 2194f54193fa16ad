#include "daemon/control/manager.h"

#include "base/files.h"
#include "daemon/control/connection.h"
#include "daemon/control/task.h"
#include "daemon/control/watch/watcher.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

static int on_connect(sd_event_source *source, int fd, uint32_t events, void *manager)
{
    (void)source, (void)events;
    int socket = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0)
        connection_accept(manager, socket);
    return 0;
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *signal, void *data)
{
    (void)source, (void)signal;
    struct manager *manager = data;
    if (!manager->config.private)
        sd_notify(0, "STOPPING=1");
    manager->stopping = true;
    /* Under socket activation, those who come now wait for the next daemon. */
    sd_event_source_set_enabled(manager->listener, SD_EVENT_OFF);
    for (GList *link = manager->tasks.head, *next; link; link = next) {
        next = link->next;
        task_stop(link->data, "the daemon was stopped");
    }
    tasks_advance(manager);
    return 0;
}

static int bind_socket(struct manager *manager, struct error *error)
{
    const char *path = manager->config.socket_path;
    auto_fd other = wire_connect(path, error);
    if (other >= 0)
        return error_set(error, -EADDRINUSE,
                         "another causald listens on %s; stop it, or choose another --socket", path);
    struct stat file;
    if (lstat(path, &file) == 0 && S_ISSOCK(file.st_mode))
        unlink(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0755);

    /* Anyone may connect, and those who are not admitted are told why. */
    mode_t mask = umask(0111);
    int fd = wire_listen(path, error);
    umask(mask);
    manager->owns_socket = fd >= 0;
    return fd;
}

static int open_listener(struct manager *manager, struct error *error)
{
    if (manager->config.private) {
        /* It removes its folder in the end, so that must be the one that causalctl made for it. */
        g_autofree char *path = g_build_filename(manager->store.path, WIRE_PRIVATE_SOCKET, NULL);
        if (sd_is_socket_unix(WIRE_PRIVATE_FD, SOCK_STREAM, true, path, 0) <= 0)
            return error_set(error, -EINVAL, "only causalctl starts a private daemon; leave out --private");
        return WIRE_PRIVATE_FD;
    }
    return sd_listen_fds(true) > 0 ? SD_LISTEN_FDS_START : bind_socket(manager, error);
}

static int prepare_loop(struct manager *manager, int listener)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    fcntl(listener, F_SETFL, O_NONBLOCK);

    int r = sd_event_new(&manager->event);
    if (r >= 0)
        r = sd_event_add_signal(manager->event, NULL, SIGTERM | SD_EVENT_SIGNAL_PROCMASK, on_signal, manager);
    if (r >= 0)
        r = sd_event_add_signal(manager->event, NULL, SIGINT | SD_EVENT_SIGNAL_PROCMASK, on_signal, manager);
    if (r >= 0)
        r = sd_event_add_io(manager->event, &manager->listener, listener, EPOLLIN, on_connect, manager);
    return r < 0 ? r : sd_event_set_watchdog(manager->event, !manager->config.private);
}

static void manager_clear(struct manager *manager)
{
    watcher_free(manager->watcher);
    while (manager->connections.length)
        connection_free(g_queue_peek_head(&manager->connections));
    sd_event_source_unref(manager->listener);
    sd_event_unref(manager->event);
    if (manager->owns_socket)
        unlink(manager->config.socket_path);
    if (manager->config.private && manager->listener)
        folder_remove(manager->store.path);
    store_close(&manager->store);
}

int manager_run(const struct config *config, struct error *error)
{
    __attribute__((cleanup(manager_clear))) struct manager manager = {.config = *config};
    int r = store_open(&manager.store, config->state_path, config->max_stored, error);
    auto_fd listener = r < 0 ? r : open_listener(&manager, error);
    if (listener < 0)
        return listener;
    if (!peer_find_group(config->group, &(gid_t){0}))
        tasks_log(&manager, "there is no group %s, so only root is admitted; create it, or change --group",
                  config->group);
    r = prepare_loop(&manager, listener);
    if (r >= 0 && !config->private)
        r = watcher_start(&manager, &manager.watcher);
    if (r >= 0) {
        if (!config->private)
            sd_notify(0, "READY=1");
        r = sd_event_loop(manager.event);
    }
    return r < 0 ? error_set(error, r, "the event loop failed: %s", g_strerror(-r)) : 0;
}
