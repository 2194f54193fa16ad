/* Whole files and folders. Each call returns 0 or a negative errno. */
#pragma once

/* Writes all of the file `from`, whatever its offset, to `to`. */
int file_copy(int from, int to);

/* Makes a new file of the text, with just this mode. After a failure there is none. */
int file_write(const char *path, const char *text, unsigned mode);

/* Removes a folder with all that is in it. */
int folder_remove(const char *path);
