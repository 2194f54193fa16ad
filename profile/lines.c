#include "profile/lines.h"

#include "profile/profile.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_BYTES (1 << 16)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int too_large(const struct lines *lines, struct error *error)
{
    return error_set(error, -EFBIG, "%s holds more than %d MiB, the limit for one profile", lines->source,
                     PROFILE_MAX_BYTES >> 20);
}

/* Inflating alone is many times faster than parsing up to the limit. */
static bool inflates_past_limit(gzFile file)
{
    if (gzdirect(file))
        return false;
    bool past = gzseek(file, PROFILE_MAX_BYTES, SEEK_SET) >= 0 && gzgetc(file) >= 0;
    gzrewind(file);
    return past;
}

int lines_open(struct lines *lines, int fd, const char *source, struct error *error)
{
    *lines = (struct lines){.source = source};
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > PROFILE_MAX_BYTES)
        return too_large(lines, error);

    bool seekable = lseek(fd, 0, SEEK_SET) == 0;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return error_set(error, -errno, "cannot read %s: %s", source, g_strerror(errno));
    lines->file = gzdopen(copy, "rb");
    gzbuffer(lines->file, CHUNK_BYTES);
    lines->buffer = g_malloc(PROFILE_MAX_LINE_BYTES + CHUNK_BYTES + 1);
    return seekable && inflates_past_limit(lines->file) ? too_large(lines, error) : 0;
}

void lines_close(struct lines *lines)
{
    g_clear_pointer(&lines->file, gzclose);
    g_clear_pointer(&lines->buffer, g_free);
}

static int refill(struct lines *lines, struct error *error)
{
    memmove(lines->buffer, lines->buffer + lines->start, lines->end - lines->start);
    lines->end -= lines->start;
    lines->start = 0;

    int got = gzread(lines->file, lines->buffer + lines->end, CHUNK_BYTES);
    if (got <= 0) {
        int cause = errno, code;
        gzerror(lines->file, &code);
        if (code == Z_ERRNO)
            return error_set(error, -cause, "cannot read %s: %s", lines->source, g_strerror(cause));
        if (code != Z_OK && code != Z_BUF_ERROR)
            return error_set(error, -EBADMSG, "%s is a damaged gzip file; copy it again", lines->source);
        lines->cut_short = code == Z_BUF_ERROR;
        lines->at_end = true;
        return 0;
    }
    lines->end += got;
    lines->total_bytes += got;
    return lines->total_bytes > PROFILE_MAX_BYTES ? too_large(lines, error) : 0;
}

static void skip_blanks(struct lines *lines)
{
    for (; lines->start < lines->end && g_ascii_isspace(lines->buffer[lines->start]); lines->start++)
        lines->number += lines->buffer[lines->start] == '\n';
}

/* The last byte of the first line's end, which is LF, CR LF or CR; NULL if the buffer does not hold it. */
static const char *find_line_end(const struct lines *lines)
{
    const char *start = lines->buffer + lines->start, *limit = lines->buffer + lines->end;
    const char *feed = memchr(start, '\n', limit - start);
    const char *carriage = memchr(start, '\r', (feed ? feed : limit) - start);
    if (!carriage || carriage + 1 == feed)
        return feed;
    return carriage + 1 < limit || lines->at_end ? carriage : NULL;
}

int lines_next(struct lines *lines, char **line, struct error *error)
{
    for (;;) {
        skip_blanks(lines);
        char *start = lines->buffer + lines->start;
        size_t held = lines->end - lines->start;
        const char *newline = find_line_end(lines);
        size_t length = newline ? (size_t)(newline - start) : held;

        if (length > PROFILE_MAX_LINE_BYTES)
            return error_set(error, -EMSGSIZE, "%s is not a profile: line %zu is over the limit of %d MiB",
                             lines->source, lines->number + 1, PROFILE_MAX_LINE_BYTES >> 20);
        if (!newline && !lines->at_end) {
            int status = refill(lines, error);
            if (status < 0)
                return status;
        } else if (length == 0) {
            return 0;
        } else if (length >= strlen(BYTE_ORDER_MARK) && !memcmp(start, BYTE_ORDER_MARK, 3)) {
            lines->start += strlen(BYTE_ORDER_MARK);
        } else {
            start[length] = '\0';
            lines->start += length + (newline != NULL);
            lines->number++;
            lines->unterminated = !newline;
            *line = g_strchomp(start);
            return 1;
        }
    }
}
