/* Whole files and folders. Each call returns 0 or a negative errno. */
#pragma once

/* Writes all of the file `from`, whatever its offset, to `to`. */
int file_copy(int from, int to);

/* Removes a folder with all that is in it. */
int folder_remove(const char *path);
