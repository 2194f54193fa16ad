/* What the kernel calls a system call on this processor. */
#pragma once

#include "base/base.h"
#include "causald/maps.h"

#ifdef __aarch64__
#define SYSCALL_FUNCTION_PREFIX "__arm64_sys_"
#else
#define SYSCALL_FUNCTION_PREFIX "__x64_sys_"
#endif

/* As in struct syscall_point. -ENOENT if there is no such call here. */
int syscall_numbers(const char *name, __u64 numbers[SYSCALL_WAYS], struct error *error);
