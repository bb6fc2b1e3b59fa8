/* Keeps the text that a magic is about to replace, unless cucell itself saved it. */
#pragma once

#include "engine/state/state.h"

/* Copies the file at `path` to PATH.~N~ if it needs keeping. Returns the words to end the magic's
 * note with, which are empty when it did not. NULL when the copy failed. */
char *backup_before_replacing(const Execution *execution, const char *path, const char *new_text,
                              GError **error);

/* Says that %%writefile has written the file. Files of groups have marks for this. */
void backup_note_written(const Execution *execution, const char *path);
/* Whether the file is absent or empty, or holds what cucell last saved in it. */
gboolean backup_is_needless(const Execution *execution, const char *path);
