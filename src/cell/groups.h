/* Named groups of source files, each a folder below one root. Beside each file that cucell saves
 * is a hidden mark that names the kernel, since notebooks in one folder share the root.
 * docs/magics.md gives its format. */
#pragma once

#include <glib.h>

#define SHARED_GROUP "shared"

typedef struct Groups Groups;

Groups *groups_new(void);
void groups_free(Groups *groups);

/* The group's folder, which need not exist. NULL for a name that would lie outside `root`. */
char *group_folder(const char *root, const char *group, GError **error);

/* The path for a source or header called `name`. NULL for one that would lie outside `folder`. */
char *group_file(const char *folder, const char *name, GError **error);
/* Whether the file holds what some kernel saved there. */
gboolean group_file_is_saved(const char *path);

gboolean groups_save(Groups *groups, const char *path, const char *text, GError **error);
/* Removes the files that are as cucell saved them, and the folders that this empties. */
gboolean groups_delete(Groups *groups, const char *folder, GError **error);

/* Whether this kernel has saved a file in `folder`. */
gboolean groups_has_saved_in(Groups *groups, const char *folder);

/* Appends the paths of the files to compile. When `left_out` is given, it gets those that only
 * another kernel saved. Fails when another kernel has put other text in one of ours. */
gboolean groups_list(Groups *groups, const char *folder, GPtrArray *paths, GPtrArray *left_out,
                     GError **error);
