/* PROGRAM SECONDS: repeats a habit that profilers are known to break, beside a thread whose candidate()
 * gets it held, and prints how often anything went wrong. Each habit is a program of its own, since what a
 * program imports decides how it is probed. */
#pragma once

#include "../spin.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static long faults;
#define EXPECT(truth) ((truth) ? (void)0 : (void)(faults++, fprintf(stderr, "not true: %s\n", #truth)))

static void prepare(void);
static void habit(void);

static sem_t start, finish;

static KEEP void candidate(void)
{
    SPIN_US(2000);
}

/* The progress point. A habit may leave it by any way but a return. */
static KEEP void work_done(void (*then)(void))
{
    if (then)
        then();
    __asm__ volatile("");
}

static inline void on_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    sigemptyset(&action.sa_mask);
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigaction(number, &action, NULL);
}

/* Runs the handler of SIGUSR1 from inside a call that the profiler probes. */
static inline void suspend_into_handler(void)
{
    sigset_t none, one;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    raise(SIGUSR1);
    sigsuspend(&none);
}

static void *accompany(void *unused)
{
    for (; sem_wait(&start) == 0; sem_post(&finish))
        candidate();
    return unused;
}

static int repeat_habit(const char *seconds)
{
    pthread_t thread;
    sem_init(&start, 0, 0);
    sem_init(&finish, 0, 0);
    pthread_create(&thread, NULL, accompany, NULL);
    prepare();
    FOR_SECONDS(seconds) {
        sem_post(&start);
        SPIN_US(1000);
        habit();
        work_done(NULL);
        EXPECT(sem_wait(&finish) == 0);
    }
    printf("%ld faults\n", faults);
    return 0;
}
