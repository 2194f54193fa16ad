/* The part of amd-dbgapi's interface that causald uses, as versions 0.70 to 0.81 have it. The library's
 * ids are structs of one uint64_t, which are passed as that integer is. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

#define DBGAPI_OLDEST_MINOR 70
#define DBGAPI_NEWEST_MINOR 81 /* 0.82 gives amd_dbgapi_wave_get_info a new symbol version */
#define DBGAPI_LAST_MINOR_WITH_SIX_CALLBACKS 71
#define DBGAPI_FIRST_MINOR_WITH_SEVEN_CALLBACKS 76

enum dbgapi_status {
    DBGAPI_SUCCESS = 0,
    DBGAPI_ERROR = -1,
    DBGAPI_FATAL = -2,
    DBGAPI_NOT_AVAILABLE = -4,
    DBGAPI_INVALID_ARGUMENT = -6,
    DBGAPI_WRONG_SIZE = -7,
    DBGAPI_ALREADY_INITIALIZED = -8,
    DBGAPI_NOT_INITIALIZED = -9,
    DBGAPI_ALREADY_ATTACHED = -11,
    DBGAPI_INVALID_CODE_OBJECT = -14,
    DBGAPI_INVALID_PROCESS = -16,
    DBGAPI_INVALID_WAVE = -21,
    DBGAPI_WAVE_NOT_STOPPED = -22,
    DBGAPI_WAVE_STOPPED = -23,
    DBGAPI_WAVE_OUTSTANDING_STOP = -24,
    DBGAPI_WAVE_NOT_RESUMABLE = -25,
    DBGAPI_MEMORY_ACCESS = -37,
    DBGAPI_INVALID_EVENT = -39,
    DBGAPI_INVALID_BREAKPOINT = -40,
};

enum dbgapi_event_kind {
    DBGAPI_EVENT_NONE,
    DBGAPI_EVENT_WAVE_STOP,
    DBGAPI_EVENT_WAVE_COMMAND_TERMINATED,
    DBGAPI_EVENT_CODE_OBJECT_LIST_UPDATED,
    DBGAPI_EVENT_BREAKPOINT_RESUME,
    DBGAPI_EVENT_RUNTIME,
    DBGAPI_EVENT_QUEUE_ERROR,
};

/* Each group belongs to one call. */
enum {
    DBGAPI_PROCESS_NOTIFIER = 1,

    DBGAPI_CLIENT_OS_PID = 1,

    DBGAPI_OBJECT_URI = 2,
    DBGAPI_OBJECT_LOAD_ADDRESS = 3,

    DBGAPI_WAVE_STOP_REASON = 2,
    DBGAPI_WAVE_PC = 10,

    DBGAPI_INFO_WAVE = 3,
    DBGAPI_INFO_RUNTIME_STATE = 6,
    DBGAPI_INFO_QUEUE = 7,

    DBGAPI_PROGRESS_NORMAL = 0,
    DBGAPI_PROGRESS_NO_FORWARD = 1,

    DBGAPI_RESUME_NORMAL = 0,
};

struct dbgapi_callbacks {
    void *(*allocate)(size_t size);
    void (*deallocate)(void *data);
    int (*get_client_info)(void *client, int query, size_t size, void *value);
    int (*insert_breakpoint)(void *client, uint64_t address, uint64_t breakpoint);
    int (*remove_breakpoint)(void *client, uint64_t breakpoint);
    int (*transfer_memory)(void *client, uint64_t address, uint64_t *size, void *read, const void *write);
    void (*log)(int level, const char *message);
};

struct dbgapi_six_callbacks {
    void *(*allocate)(size_t size);
    void (*deallocate)(void *data);
    int (*get_pid)(void *client, pid_t *pid);
    int (*insert_breakpoint)(void *client, uint64_t address, uint64_t breakpoint);
    int (*remove_breakpoint)(void *client, uint64_t breakpoint);
    void (*log)(int level, const char *message);
};

/* X(result, name, parameters); the library's symbol is amd_dbgapi_NAME. */
#define DBGAPI_LIST (uint64_t process, size_t * count, uint64_t * *ids, int *changed)
#define DBGAPI_INFO (uint64_t id, int query, size_t size, void *value)
#define DBGAPI_CALLS(X)                                                                                      \
    X(void, get_version, (uint32_t * major, uint32_t * minor, uint32_t * patch))                             \
    X(int, initialize, (void *callbacks))                                                                    \
    X(int, finalize, (void))                                                                                 \
    X(int, process_attach, (void *client, uint64_t *process))                                                \
    X(int, process_detach, (uint64_t process))                                                               \
    X(int, process_get_info, DBGAPI_INFO)                                                                    \
    X(int, process_set_progress, (uint64_t process, int progress))                                           \
    X(int, process_agent_list, DBGAPI_LIST)                                                                  \
    X(int, process_code_object_list, DBGAPI_LIST)                                                            \
    X(int, process_wave_list, DBGAPI_LIST)                                                                   \
    X(int, process_next_pending_event, (uint64_t process, uint64_t * event, int *kind))                      \
    X(int, code_object_get_info, DBGAPI_INFO)                                                                \
    X(int, wave_get_info, DBGAPI_INFO)                                                                       \
    X(int, wave_stop, (uint64_t wave))                                                                       \
    X(int, wave_resume, (uint64_t wave, int mode, uint32_t exceptions))                                      \
    X(int, event_get_info, DBGAPI_INFO)                                                                      \
    X(int, event_processed, (uint64_t event))                                                                \
    X(int, report_breakpoint_hit, (uint64_t breakpoint, void *thread, int *action))

#define DBGAPI_MEMBER(result, name, parameters)                                                              \
    result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
struct dbgapi {
    DBGAPI_CALLS(DBGAPI_MEMBER)
};
