#include "model/trials/calls.h"

#define ALWAYS .rule = {.credit = CREDIT_ALWAYS}
#define MAY_FAIL .rule = {.credit = CREDIT_ON_SUCCESS}
#define RELEASE .rule = {.credit = CREDIT_NEVER, .releases = true}
#define MEETING .rule = {.credit = CREDIT_ALWAYS, .releases = true}
#define ALWAYS_ON(which) .rule = {.credit = CREDIT_ALWAYS, .object = (which)}
#define RELEASE_ON(which) .rule = {.credit = CREDIT_NEVER, .object = (which), .releases = true}
#define JOIN(when) .rule = {.credit = (when), .object = OBJECT_THREAD}
#define SIGNAL(test) .rule = {.credit = CREDIT_ON_SIGNAL, .success = (test)}

/* A thread's exit releases its joiner, and the kernel's signal_generate a signal's waiter. */
const struct thread_call calls[] = {
    {"pthread_join", FAMILY_JOIN, JOIN(CREDIT_ALWAYS)},
    {"pthread_tryjoin_np", FAMILY_JOIN, JOIN(CREDIT_ON_SUCCESS)},
    {"pthread_timedjoin_np", FAMILY_JOIN, JOIN(CREDIT_ON_SUCCESS)},
    {"pthread_clockjoin_np", FAMILY_JOIN, JOIN(CREDIT_ON_SUCCESS)},
    {"pthread_mutex_lock", FAMILY_MUTEX, ALWAYS},
    {"pthread_mutex_trylock", FAMILY_MUTEX, MAY_FAIL},
    {"pthread_mutex_timedlock", FAMILY_MUTEX, MAY_FAIL},
    {"pthread_mutex_clocklock", FAMILY_MUTEX, MAY_FAIL},
    {"pthread_mutex_unlock", FAMILY_MUTEX, RELEASE},
    {"pthread_spin_lock", FAMILY_SPIN, ALWAYS},
    {"pthread_spin_trylock", FAMILY_SPIN, MAY_FAIL},
    {"pthread_spin_unlock", FAMILY_SPIN, RELEASE},
    {"omp_set_lock", FAMILY_SPIN, ALWAYS},
    {"omp_unset_lock", FAMILY_SPIN, RELEASE},
    {"GOMP_critical_name_start", FAMILY_SPIN, ALWAYS},
    {"GOMP_critical_name_end", FAMILY_SPIN, RELEASE},
    {"GOMP_critical_start", FAMILY_SPIN, ALWAYS_ON(OBJECT_UNNAMED)},
    {"GOMP_critical_end", FAMILY_SPIN, RELEASE_ON(OBJECT_UNNAMED)},
    {"__kmpc_critical", FAMILY_SPIN, ALWAYS_ON(OBJECT_THIRD_ARGUMENT)},
    {"__kmpc_end_critical", FAMILY_SPIN, RELEASE_ON(OBJECT_THIRD_ARGUMENT)},
    {"pthread_cond_wait", FAMILY_COND, ALWAYS},
    {"pthread_cond_timedwait", FAMILY_COND, MAY_FAIL},
    {"pthread_cond_clockwait", FAMILY_COND, MAY_FAIL},
    {"pthread_cond_signal", FAMILY_COND, RELEASE},
    {"pthread_cond_broadcast", FAMILY_COND, RELEASE},
    {"pthread_rwlock_rdlock", FAMILY_RWLOCK, ALWAYS},
    {"pthread_rwlock_wrlock", FAMILY_RWLOCK, ALWAYS},
    {"pthread_rwlock_tryrdlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_trywrlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_timedrdlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_timedwrlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_clockrdlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_clockwrlock", FAMILY_RWLOCK, MAY_FAIL},
    {"pthread_rwlock_unlock", FAMILY_RWLOCK, RELEASE},
    {"pthread_barrier_wait", FAMILY_BARRIER, MEETING},
    {"sem_wait", FAMILY_SEMAPHORE, MAY_FAIL},
    {"sem_trywait", FAMILY_SEMAPHORE, MAY_FAIL},
    {"sem_timedwait", FAMILY_SEMAPHORE, MAY_FAIL},
    {"sem_clockwait", FAMILY_SEMAPHORE, MAY_FAIL},
    {"sem_post", FAMILY_SEMAPHORE, RELEASE},
    {"sigwait", FAMILY_SIGNAL, SIGNAL(SUCCESS_ZERO)},
    {"sigwaitinfo", FAMILY_SIGNAL, SIGNAL(SUCCESS_POSITIVE)},
    {"sigtimedwait", FAMILY_SIGNAL, SIGNAL(SUCCESS_POSITIVE)},
    {"sigsuspend", FAMILY_SIGNAL, SIGNAL(SUCCESS_ANY)},
};
const size_t call_count = sizeof(calls) / sizeof(calls[0]);
_Static_assert(sizeof(calls) / sizeof(calls[0]) <= CALLS_MAX, "BPF has no room for the table");

const char *const call_family_names[FAMILY_COUNT] = {
    [FAMILY_JOIN] = "joins",
    [FAMILY_MUTEX] = "mutexes",
    [FAMILY_SPIN] = "spin locks",
    [FAMILY_COND] = "condition variables",
    [FAMILY_RWLOCK] = "read-write locks",
    [FAMILY_BARRIER] = "barriers",
    [FAMILY_SEMAPHORE] = "semaphores",
    [FAMILY_SIGNAL] = "signal waits",
};
