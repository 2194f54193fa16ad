/* Decides whether probes may go into a process. The kernel checks nothing: it writes a trap over whatever
 * byte is at a file's offset, and later runs the file's instruction in its place. So the reader must prove
 * the instruction, which is remembered, and the process must have that very code, which is checked each time.
 */
#pragma once

#include "daemon/symbols/proof.h"

struct probe {
    struct claim at;
    uint64_t cookie;
    bool at_return; /* a uretprobe, which needs SITE_ENTRY */
    bool emulated;  /* as its proof says, where the owner charges by that */
};

/* A probe that has passed, in the kernel's terms. */
struct admitted_probe {
    uint64_t offset, semaphore_offset; /* in the file */
    uint64_t cookie;
    bool at_return;
};

struct gate;

struct gate *gate_new(struct symbols *symbols);
void gate_free(struct gate *gate);

/* Before any proof: this kernel emulates a mark's nop, also where the reader cannot say that of all. */
void gate_set_marks_emulated(struct gate *gate, bool emulated);

/* The file's part alone. The proof belongs to the gate. */
int gate_prove(struct gate *gate, const struct module *module, struct claim claim, const struct proof **proof,
               struct error *error);

/* All of `probes` (struct probe), as struct admitted_probe, or none and the reason. -ESRCH: the process is
 * gone or has unloaded the module. -EBUSY: it has a debugger. Only uretprobes are left out instead, where the
 * process takes none. */
int gate_admit(struct gate *gate, const struct module *module, pid_t pid, const GArray *probes,
               GArray **admitted, struct error *error);
