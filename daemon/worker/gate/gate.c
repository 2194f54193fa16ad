#include "daemon/worker/gate/gate.h"

#include "daemon/worker/gate/live.h"
#include "daemon/worker/gate/tracee.h"

#include <inttypes.h>

/* What the reader said of one claim. */
struct verdict {
    const struct module *module;
    struct claim claim;
    struct proof proof;
    char *objection; /* instead of a proof */
};

struct gate {
    struct symbols *symbols;
    GHashTable *verdicts; /* a set */
    GHashTable *admitted; /* a set of trap_key() */
    bool marks_emulated;
};

static guint verdict_hash(gconstpointer key)
{
    const struct verdict *verdict = key;
    return (guint)verdict->claim.address * 31 + verdict->module->id;
}

static gboolean verdict_equal(gconstpointer a, gconstpointer b)
{
    const struct verdict *left = a, *right = b;
    return left->module == right->module && left->claim.address == right->claim.address &&
           left->claim.semaphore == right->claim.semaphore && left->claim.site == right->claim.site;
}

static void verdict_free(gpointer pointer)
{
    struct verdict *verdict = pointer;
    g_bytes_unref(verdict->proof.code);
    g_free(verdict->objection);
    g_free(verdict);
}

struct gate *gate_new(struct symbols *symbols)
{
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){symbols, g_hash_table_new_full(verdict_hash, verdict_equal, verdict_free, NULL),
                          g_hash_table_new(NULL, NULL), false};
    return gate;
}

void gate_set_marks_emulated(struct gate *gate, bool emulated)
{
    gate->marks_emulated = emulated;
}

void gate_free(struct gate *gate)
{
    if (!gate)
        return;
    g_hash_table_unref(gate->verdicts);
    g_hash_table_unref(gate->admitted);
    g_free(gate);
}

static int refuse(const struct module *module, uint64_t address, int code, const char *reason,
                  struct error *error)
{
    error_set(error, code, "no probe can go at 0x%" PRIx64 " in %s: %s", address, module->path, reason);
    return code;
}

int gate_prove(struct gate *gate, const struct module *module, struct claim claim, const struct proof **proof,
               struct error *error)
{
    struct verdict fresh = {.module = module, .claim = claim};
    struct verdict *verdict = g_hash_table_lookup(gate->verdicts, &fresh);
    if (!verdict) {
        struct error reason;
        int result = symbols_prove(gate->symbols, module, claim, &fresh.proof, &reason);
        /* A reader that was killed has decided nothing. */
        if (result < 0 && result != -ENOTSUP)
            return refuse(module, claim.address, result, reason.text, error);
        fresh.proof.emulated |= gate->marks_emulated && claim.site == SITE_MARK;
        fresh.objection = result < 0 ? g_strdup(reason.text) : NULL;
        verdict = g_memdup2(&fresh, sizeof(fresh));
        g_hash_table_add(gate->verdicts, verdict);
    }
    if (verdict->objection)
        return refuse(module, claim.address, -ENOTSUP, verdict->objection, error);
    *proof = &verdict->proof;
    return 0;
}

static gpointer trap_key(const struct module *module, uint64_t offset)
{
    return GSIZE_TO_POINTER((uint64_t)module->id << 40 | offset);
}

/* The kernel shares a trap between uprobes, but would take over any other, and wipe it out at the end. With
 * no debugger, any other would kill the process, unless it handles SIGTRAP. Go does so only to crash. */
static bool may_share_trap(const struct gate *gate, const struct module *module, const struct tracee *tracee,
                           uint64_t offset)
{
    return !tracee->catches_traps || module->is_go ||
           g_hash_table_contains(gate->admitted, trap_key(module, offset));
}

static int admit(struct gate *gate, const struct module *module, const struct tracee *tracee,
                 struct live *live, const struct probe *probe, struct admitted_probe *admitted,
                 struct error *error)
{
    g_assert(!probe->at_return || probe->at.site == SITE_ENTRY);
    const struct proof *proof = NULL;
    uint64_t address = probe->at.address;
    int result = gate_prove(gate, module, probe->at, &proof, error);
    if (result < 0)
        return result;
    *admitted = (struct admitted_probe){.cookie = probe->cookie, .at_return = probe->at_return};
    if (module_address_to_offset(module, address, &admitted->offset) < 0 ||
        (probe->at.semaphore &&
         module_address_to_offset(module, probe->at.semaphore, &admitted->semaphore_offset) < 0))
        return refuse(module, address, -ENOTSUP, "it is not in the file", error);
    if (proof->is_long_nop)
        return refuse(
            module, address, -ENOTSUP,
            "it is a long nop, which Linux 6.18 and later rewrite to a call that can crash the process",
            error);
    if (proof->is_call && tracee->has_shadow_stack)
        return refuse(module, address, -ENOTSUP, "a probe on a call would upset the process's shadow stack",
                      error);

    struct error reason;
    size_t probed = address - proof->start;
    result = live_compare(live, proof, admitted->offset - probed, probed, &reason);
    if (result < 0)
        return refuse(module, address, result, reason.text, error);
    if (result > 0 && !may_share_trap(gate, module, tracee, admitted->offset))
        return refuse(module, address, -ENOTSUP, "a breakpoint is there, which may be the process's own",
                      error);
    g_hash_table_add(gate->admitted, trap_key(module, admitted->offset));
    return 0;
}

int gate_admit(struct gate *gate, const struct module *module, pid_t pid, const GArray *probes,
               GArray **admitted, struct error *error)
{
    if (module->fd < 0)
        return error_set(error, -ENOTSUP, "no probe can go into %s, which is not a file", module->path);
    struct tracee tracee;
    auto_live live = {0};
    int result = tracee_read(pid, false, &tracee);
    if (result == 0 && tracee.debugger)
        return tracee_explain(pid, tracee.debugger, error);
    if (result == 0)
        result = live_open(&live, tracee.thread, module);
    if (result < 0)
        return error_set(error, result, "the code of process %d cannot be read (%s)", pid,
                         g_strerror(-result));

    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct admitted_probe));
    int returns = -1;
    for (guint i = 0; result == 0 && i < probes->len; i++) {
        const struct probe *probe = &g_array_index(probes, struct probe, i);
        if (probe->at_return && returns < 0)
            returns = tracee_takes_return_probes(pid);
        struct admitted_probe one = {0};
        result = admit(gate, module, &tracee, &live, probe, &one, error);
        if (!probe->at_return || returns)
            g_array_append_val(list, one);
    }
    if (result == 0)
        *admitted = g_steal_pointer(&list);
    return result;
}
