/* Opens files with another user's rights, since the service may not override file modes. */
#pragma once

#include <sys/types.h>

struct file_owner {
    uid_t uid;
    gid_t gid;
};

/* Returns the ids so far, to pass to the next call. Keeps the signal at the parent's death, which the kernel
 * forgets at any change of ids. */
struct file_owner file_owner_become(struct file_owner owner);
