/* causald-gpu-decoder COMMAND: answers one question of base/gpu/decode.h from inside the sandbox. */
#include "base/gpu/decode.h"
#include "daemon/gpu/decoder/answers.h"
#include "daemon/sandbox/sandbox.h"

#include <sys/mman.h>
#include <unistd.h>

static const struct command {
    const char *name;
    answer_fn *answer;
    bool needs_image, needs_comgr;
} commands[] = {
    {"objects", answer_objects, true, false},    {"disasm", answer_disasm, true, true},
    {"lookup", answer_lookup, true, true},       {"symbol", answer_symbol, true, false},
    {"demangle", answer_demangle, false, false},
};

static const struct sandbox_limits limits = {.memory_bytes = 3 * GPU_MAX_UNPACKED_BYTES, .cpu_s = 600};

static int serve(const struct command *command, struct question *question, struct error *error)
{
    int result = sandbox_enter(&limits);
    if (result < 0)
        return error_set(error, result, "cannot enter the sandbox: %s", g_strerror(-result));
    auto_json request = NULL;
    auto_fds image = {0};
    result = wire_await(child_parent(), WIRE_NO_DEADLINE, &request, &image);
    if (result < 0)
        return error_set(error, result, "no request came: %s", g_strerror(-result));
    question->request = request;

    g_autoptr(GBytes) bytes = NULL;
    if (command->needs_image) {
        uint64_t offset = json_member_integer(request, "offset"), size = json_member_integer(request, "size");
        const char *file = mmap(NULL, offset + size, PROT_READ, MAP_PRIVATE, fds_take_only(&image), 0);
        if (file == MAP_FAILED)
            return error_set(error, -errno, "cannot map it: %s", g_strerror(errno));
        bytes = g_bytes_new_static(file + offset, size);
        question->bytes = bytes;
    }
    return command->answer(question, error);
}

int main(int argc, char **argv)
{
    for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands); command++) {
        if (argc != 2 || !g_str_equal(argv[1], command->name))
            continue;
        /* What LLVM prints as it crashes would quote the input; the parent names the object instead. */
        dup2(STDOUT_FILENO, STDERR_FILENO);
        struct question question = {.comgr = command->needs_comgr ? comgr_load() : NULL};
        struct error error;
        int result = serve(command, &question, &error);
        answer_send(
            json_pack("{ss so}", "type", "end", "message", json_text(result < 0 ? error.text : NULL)));
        return result < 0;
    }
    g_printerr("causald-gpu-decoder is started by causald and causalctl, not by hand\n");
    return 2;
}
