#include "daemon/gpu/debugger/session.h"

#include "base/gpu/library.h"
#include "base/owner.h"
#include "base/proc.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int get_pid(void *client, pid_t *pid)
{
    *pid = ((struct session *)client)->pid;
    return DBGAPI_SUCCESS;
}

static int get_client_info(void *client, int query, size_t size, void *value)
{
    if (query != DBGAPI_CLIENT_OS_PID)
        return DBGAPI_NOT_AVAILABLE;
    return size == sizeof(pid_t) ? get_pid(client, value) : DBGAPI_WRONG_SIZE;
}

/* No trap is written: one left behind would kill the process. The library only rereads the loader's list
 * when told of a hit, so it is told of one now and then. */
static int insert_breakpoint(void *client, uint64_t address G_GNUC_UNUSED, uint64_t breakpoint)
{
    ((struct session *)client)->breakpoint = breakpoint;
    return DBGAPI_SUCCESS;
}

static int remove_breakpoint(void *client, uint64_t breakpoint G_GNUC_UNUSED)
{
    ((struct session *)client)->breakpoint = 0;
    return DBGAPI_SUCCESS;
}

static int transfer_memory(void *client, uint64_t address, uint64_t *size, void *read, const void *write)
{
    int memory = ((struct session *)client)->memory;
    ssize_t count =
        read ? pread(memory, read, *size, (off_t)address) : pwrite(memory, write, *size, (off_t)address);
    if (count <= 0 && *size)
        return DBGAPI_MEMORY_ACCESS;
    *size = count;
    return DBGAPI_SUCCESS;
}

static void log_message(int level G_GNUC_UNUSED, const char *message)
{
    g_printerr("amd-dbgapi: %s\n", message);
}

static int load(struct dbgapi *api, struct error *error)
{
    void *library = gpu_library_open(GPU_LIBRARY_DBGAPI);
    if (!library)
        return error_set(error, -ENOENT, "librocm-dbgapi.so.0 is missing; %s",
                         gpu_libraries[GPU_LIBRARY_DBGAPI].remedy);
    bool complete = true;
#define RESOLVE(result, name, parameters)                                                                    \
    complete &= (api->name = dlsym(library, "amd_dbgapi_" #name)) != NULL;
    DBGAPI_CALLS(RESOLVE)
    return complete ? 0 : error_set(error, -ENOSYS, "librocm-dbgapi.so.0 lacks calls that causald needs");
}

static int initialize(struct session *session, struct error *error)
{
    static struct dbgapi_six_callbacks six = {malloc,     free, get_pid, insert_breakpoint, remove_breakpoint,
                                              log_message};
    static struct dbgapi_callbacks seven = {
        malloc, free, get_client_info, insert_breakpoint, remove_breakpoint, transfer_memory, log_message};
    uint32_t major, minor, patch;
    session->api.get_version(&major, &minor, &patch);
    bool takes_six = minor >= DBGAPI_OLDEST_MINOR && minor <= DBGAPI_LAST_MINOR_WITH_SIX_CALLBACKS;
    bool takes_seven = minor >= DBGAPI_FIRST_MINOR_WITH_SEVEN_CALLBACKS && minor <= DBGAPI_NEWEST_MINOR;
    if (major || !(takes_six || takes_seven))
        return error_set(error, -ENOTSUP,
                         "amd-dbgapi is version %u.%u; causald knows 0.70, 0.71 and 0.76 to 0.81", major,
                         minor);
    int status = session->api.initialize(takes_six ? (void *)&six : &seven);
    session->initialized = status == DBGAPI_SUCCESS;
    return status ? error_set(error, -EIO, "amd-dbgapi did not start (status %d)", status) : 0;
}

static int attach(struct session *session, struct error *error)
{
    const struct dbgapi *api = &session->api;
    g_autofree uint64_t *agents = NULL;
    size_t count = 0;
    int status =
        api->process_attach(session, &session->process)
            ?: api->process_get_info(session->process, DBGAPI_PROCESS_NOTIFIER, sizeof(int), &session->notifier)
            ?: api->process_agent_list(session->process, &count, &agents, NULL);
    if (status)
        return error_set(error, -EIO,
                         "amd-dbgapi cannot attach to process %d (status %d); check access to /dev/kfd",
                         session->pid, status);
    /* Without the driver, attaching succeeds all the same. */
    return count ? 0 : error_set(error, -ENODEV, "amd-dbgapi finds no AMD GPU; check that /dev/kfd exists");
}

static int open_and_attach(struct session *session, const char *memory, struct error *error)
{
    session->memory = open(memory, O_RDWR | O_CLOEXEC);
    if (session->memory < 0)
        return error_set(error, -errno, "cannot open the memory of process %d: %s", session->pid,
                         g_strerror(errno));
    return attach(session, error);
}

/* One call of the library opens both the process's memory and the driver. So files are opened as the owner of
 * the first, in the group of the second. */
static int attach_as_owner(struct session *session, struct error *error)
{
    g_autofree char *path = proc_path(session->pid, "mem");
    struct stat memory = {.st_uid = geteuid()}, driver = {.st_gid = getegid()};
    stat(path, &memory);
    stat("/dev/kfd", &driver);
    struct file_owner own = file_owner_become((struct file_owner){memory.st_uid, driver.st_gid});
    int result = open_and_attach(session, path, error);
    file_owner_become(own);
    return result;
}

int session_open(struct session *session, pid_t pid, struct wire *channel, struct error *error)
{
    *session = (struct session){.pid = pid, .memory = -1, .channel = channel, .notifier = -1};
    int result = load(&session->api, error) ?: initialize(session, error);
    if (result < 0)
        return result;
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) < 0)
        return error_set(error, -errno,
                         "cannot trace process %d: %s; end any debugger that is attached to it", pid,
                         g_strerror(errno));
    return attach_as_owner(session, error);
}

bool session_close(struct session *session)
{
    bool detached = !session->process || session->api.process_detach(session->process) == DBGAPI_SUCCESS;
    if (session->initialized)
        session->api.finalize();
    session_pass_signals(session);
    fd_close(&session->memory);
    return detached;
}

bool session_pass_signals(const struct session *session)
{
    int status;
    while (waitpid(session->pid, &status, WNOHANG | __WALL) > 0) {
        if (!WIFSTOPPED(status))
            return false;
        long signal = WSTOPSIG(status);
        if (status >> 16 != PTRACE_EVENT_STOP)
            ptrace(PTRACE_CONT, session->pid, NULL, signal);
        else /* job control has stopped it, or has just ended such a stop */
            ptrace(signal == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN, session->pid, NULL, NULL);
    }
    return true;
}

bool session_check(struct session *session, int status)
{
    if (!session->failure && status != DBGAPI_INVALID_WAVE)
        session->failure = status;
    return status == DBGAPI_SUCCESS;
}
