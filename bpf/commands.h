/* For the recorder: what a process was told to execute, and in which folder. It may be gone before the worker
 * could ask. */
#pragma once

#include "bpf/sleeps.h"
#include "bpf/track.h"

#define FOLDER_MOST_DEPTH 64
#define FOLDER_NAME_SIZE 256

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct linux_binprm {
    const char *filename;
};

struct fs_struct {
    struct path root, pwd;
};

struct task_struct___folders {
    struct fs_struct *fs;
};

struct mm_struct___arguments {
    unsigned long arg_start, arg_end;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

#pragma clang attribute pop

MAP(command_room, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u32, struct command_record, 0);

struct climb {
    struct command_record *record;
    const struct dentry *entry, *root;
    const struct vfsmount *mount, *root_mount;
};

static long climb_step(__u32 index, struct climb *climb)
{
    (void)index;
    const struct dentry *entry = climb->entry;
    const struct vfsmount *mounted = climb->mount;
    if (entry == climb->root && mounted == climb->root_mount)
        return 1;
    if (entry == BPF_CORE_READ(mounted, mnt_root)) {
        __u64 offset = bpf_core_field_offset(struct mount, mnt);
        const struct mount *mount = (const void *)((const char *)mounted - offset);
        climb->entry = BPF_CORE_READ(mount, mnt_mountpoint);
        climb->mount = (const void *)((const char *)BPF_CORE_READ(mount, mnt_parent) + offset);
        return 0;
    }
    __u32 at = climb->record->folder_size;
    if (at > sizeof(climb->record->folder) - FOLDER_NAME_SIZE)
        return 1;
    long size = bpf_probe_read_kernel_str(climb->record->folder + at, FOLDER_NAME_SIZE,
                                          BPF_CORE_READ(entry, d_name.name));
    climb->record->folder_size += size > 0 ? size : 0;
    climb->entry = BPF_CORE_READ(entry, d_parent);
    return 0;
}

static __always_inline void command_report(const struct task_struct *task, const struct linux_binprm *binary)
{
    __u32 zero = 0;
    struct command_record *record = recorder.commands ? bpf_map_lookup_elem(&command_room, &zero) : NULL;
    if (!record)
        return;
    record->head = (struct record){.type = RECORD_COMMAND, .pid = task_pid(task), .tid = task_pid(task)};
    record->time_ns = now();
    record->folder_size = 0;
    bpf_probe_read_kernel_str(record->program, sizeof(record->program), BPF_CORE_READ(binary, filename));
    const struct fs_struct *folders = BPF_CORE_READ((const struct task_struct___folders *)task, fs);
    struct climb climb = {record, BPF_CORE_READ(folders, pwd.dentry), BPF_CORE_READ(folders, root.dentry),
                          BPF_CORE_READ(folders, pwd.mnt), BPF_CORE_READ(folders, root.mnt)};
    bpf_loop(FOLDER_MOST_DEPTH, climb_step, &climb, 0);

    const struct mm_struct___arguments *memory = (const void *)BPF_CORE_READ(task, mm);
    const char *start = (const char *)BPF_CORE_READ(memory, arg_start),
               *end = (const char *)BPF_CORE_READ(memory, arg_end);
    const __u64 half = sizeof(record->arguments) / 2;
    __u64 size = end - start;
    if (size <= sizeof(record->arguments)) {
        bpf_probe_read_user(record->arguments, size, start);
        record->arguments_size = size;
        emit(record, __builtin_offsetof(struct command_record, arguments) + size, false);
        return;
    }
    bpf_probe_read_user(record->arguments, half, start);
    bpf_probe_read_user(record->arguments + half, half, end - half);
    record->arguments_size = sizeof(record->arguments);
    emit(record, sizeof(*record), false);
}
