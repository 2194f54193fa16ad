#include "daemon/symbols/proof.h"

#include "daemon/symbols/internal.h"

int symbols_prove(struct symbols *symbols, const struct module *module, struct claim claim,
                  struct proof *proof, struct error *error)
{
    g_autoptr(GVariant) answer = NULL, code = NULL;
    int r = symbols_ask(symbols, module, ASK_PROOF,
                        g_variant_new("(ttu)", claim.address, claim.semaphore, claim.site), PROOF_TYPE,
                        &answer, error);
    if (r < 0)
        return r;
    uint64_t start, target;
    gboolean emulated, is_call, is_long_nop;
    g_variant_get(answer, "(@ayttbbb)", &code, &start, &target, &emulated, &is_call, &is_long_nop);
    if (claim.address - start >= g_variant_get_size(code))
        return error_set(error, -EPROTO, "the reader's proof is of another address");
    *proof = (struct proof){g_variant_get_data_as_bytes(code), start, target, emulated, is_call, is_long_nop};
    return 0;
}
