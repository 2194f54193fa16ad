#include "daemon/worker/target/writer.h"

#include "profile/event.h"

#include <sys/utsname.h>
#include <unistd.h>

#define MACHINE_DIGITS 16

void writer_init(struct writer *writer, struct job *job)
{
    *writer = (struct writer){.job = job,
                              .pending = g_string_new(NULL),
                              .modules = g_hash_table_new(NULL, NULL),
                              .warned = g_hash_table_new(g_str_hash, g_str_equal)};
}

void writer_clear(struct writer *writer)
{
    g_string_free(writer->pending, true);
    g_hash_table_unref(writer->modules);
    g_hash_table_unref(writer->warned);
}

void writer_add(struct writer *writer, json_t *record)
{
    g_assert(record);
    g_autofree char *line = json_dumps(record, JSON_COMPACT);
    g_string_append_printf(writer->pending, "%s\n", line);
    json_decref(record);
}

int writer_flush(struct writer *writer, struct error *error)
{
    /* After a failure nothing more is written, so that only the last line can be torn. */
    for (size_t done = 0; !writer->failure && done < writer->pending->len;) {
        ssize_t written =
            write(writer->job->profile_fd, writer->pending->str + done, writer->pending->len - done);
        if (written < 0)
            writer->failure = -errno;
        else
            done += (size_t)written;
    }
    g_string_truncate(writer->pending, 0);
    if (!writer->failure)
        return 0;
    return error_set(
        error, writer->failure,
        "cannot write the profile: %s; make room in the daemon's state folder (finished trials are kept)",
        g_strerror(-writer->failure));
}

/* The same for all that run on one kernel, whatever their host's name. */
static json_t *machine_name(void)
{
    g_autofree char *boot = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return json_null();
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, boot, -1);
    return json_stringn(hash, MACHINE_DIGITS);
}

void writer_header(struct writer *writer, const char *target)
{
    struct utsname host;
    uname(&host);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *started = g_date_time_format(now, "%FT%TZ");
    writer_add(writer,
               json_pack("{ss ss si ss ss so so si so so so}", "type", "header", "format", "causald-profile",
                         "version", PROFILE_VERSION, "id", writer->job->id, "started", started, "host",
                         json_text(host.nodename), "kernel", json_text(host.release), "cpus",
                         (int)sysconf(_SC_NPROCESSORS_ONLN), "target", json_text(target), "options",
                         options_to_json(&writer->job->options), "machine", machine_name()));
}

json_t *writer_module(struct writer *writer, const struct module *module, bool in_scope)
{
    if (!module)
        return json_null();
    if (g_hash_table_add(writer->modules, (gpointer)module))
        writer_add(writer, json_pack("{ss si so so sb}", "type", "module", "id", module->id, "path",
                                     json_text(module->path), "build_id", json_text(module->build_id),
                                     "in_scope", in_scope));
    return json_integer(module->id);
}

void writer_warn(struct writer *writer, const char *code, const char *format, ...)
{
    if (!g_hash_table_add(writer->warned, (gpointer)code))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_t *warning = json_pack("{ss ss so}", "type", "warning", "code", code, "message", json_text(message));
    if (!writer->muted)
        job_emit(writer->job, json_incref(warning));
    writer_add(writer, warning);
}
