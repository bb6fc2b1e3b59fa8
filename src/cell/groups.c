#include "cell/groups.h"

#include <glib/gstdio.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cell/source.h"

struct Groups {
    char *kernel_id;
    GMutex lock;
    GHashTable *saved; /* path -> the text that this kernel put there */
};

Groups *groups_new(void)
{
    Groups *groups = g_new0(Groups, 1);
    groups->kernel_id = g_uuid_string_random();
    groups->saved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return groups;
}

void groups_free(Groups *groups)
{
    g_free(groups->kernel_id);
    g_hash_table_unref(groups->saved);
    g_free(groups);
}

/* Names may hold folders, as in nvcc4jupyter, but neither they nor links may lead out. */
static char *path_below(const char *root, const char *name, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(name, root);
    g_autofree char *inside = g_strconcat(root, "/", NULL);
    gboolean is_below = g_str_has_prefix(path, inside);
    for (g_autofree char *step = g_strdup(path); is_below && strlen(step) > strlen(root);
         *strrchr(step, '/') = '\0')
        is_below = !g_file_test(step, G_FILE_TEST_IS_SYMLINK);
    if (is_below)
        return g_steal_pointer(&path);
    fail(error, ERROR_USAGE,
         "The name \"%s\" leads outside %s, or through a link. Use a plain name.", name, root);
    return NULL;
}

char *group_folder(const char *root, const char *group, GError **error)
{
    return path_below(root, group, error);
}

static char *mark_path(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return g_strdup_printf("%.*s.%s.cucell", (int)(name - path), path, name);
}

static gboolean holds_text(const char *path, const char *text)
{
    g_autofree char *found = NULL;
    return g_file_get_contents(path, &found, NULL, NULL) && g_str_equal(found, text);
}

static gboolean is_marked(const char *path)
{
    g_autofree char *mark = mark_path(path);
    return g_file_test(mark, G_FILE_TEST_EXISTS);
}

/* An unchanged file keeps its time, so nothing that includes it is looked at again. */
static gboolean update_file(const char *path, const char *text, GError **error)
{
    return holds_text(path, text) || g_file_set_contents_full(path, text, -1,
                                                              G_FILE_SET_CONTENTS_CONSISTENT |
                                                                  G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                                              0666, error);
}

char *groups_save(Groups *groups, const char *folder, const char *name, const char *text,
                  GError **error)
{
    if (source_language(name) == NULL && !source_is_header(name)) {
        fail(error, ERROR_USAGE,
             "The file name \"%s\" must end in .cu, .cuh, .h, .hpp, .cpp or .c.", name);
        return NULL;
    }
    g_autofree char *path = path_below(folder, name, error);
    if (path == NULL)
        return NULL;
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *mark = mark_path(path);
    if (g_mkdir_with_parents(parent, 0777) != 0) {
        fail_errno(error, "Cannot create %s (CUCELL_WORKDIR moves the groups)", parent);
        return NULL;
    }
    if (!update_file(path, text, error) || !update_file(mark, groups->kernel_id, error))
        return NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&groups->lock);
    g_hash_table_insert(groups->saved, g_strdup(path), g_strdup(text));
    return g_steal_pointer(&path);
}

static int delete_entry(Groups *groups, const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK) && g_file_test(path, G_FILE_TEST_IS_DIR))
        return groups_delete(groups, path, error);
    if (!is_marked(path))
        return 1;
    g_autofree char *mark = mark_path(path);
    if (g_unlink(path) != 0 || g_unlink(mark) != 0) {
        fail_errno(error, "Cannot delete %s", path);
        return -1;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&groups->lock);
    g_hash_table_remove(groups->saved, path);
    return 0;
}

int groups_delete(Groups *groups, const char *folder, GError **error)
{
    g_auto(GStrv) names = folder_list(folder);
    int remaining = 0;
    gboolean held_ours = FALSE;
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (text_matches(*name, "\\A\\..*\\.cucell\\z"))
            continue;
        int left = delete_entry(groups, path, error);
        if (left < 0)
            return -1;
        held_ours |= left == 0;
        remaining += left;
    }
    if (held_ours)
        g_rmdir(folder);
    return remaining;
}

static gboolean is_in_folder(gpointer path, gpointer text, gpointer folder)
{
    (void)text;
    return g_str_has_prefix(path, folder) && ((char *)path)[strlen(folder)] == '/';
}

gboolean groups_has_saved_in(Groups *groups, const char *folder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&groups->lock);
    return g_hash_table_find(groups->saved, is_in_folder, (gpointer)folder) != NULL;
}

gboolean groups_list(Groups *groups, const char *folder, GPtrArray *paths, GPtrArray *left_out,
                     GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&groups->lock);
    g_auto(GStrv) names = folder_list(folder);
    for (char **name = names; *name != NULL; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autofree char *mark = mark_path(path);
        const char *ours = g_hash_table_lookup(groups->saved, path);
        gboolean is_foreign = is_marked(path) && !holds_text(mark, groups->kernel_id);
        if (ours != NULL && is_foreign && !holds_text(path, ours))
            return fail(error, ERROR_USAGE,
                        "Another notebook has replaced %s. Run the cell that saves it again, or "
                        "give the group another name.",
                        path);
        if (source_language(*name) != NULL && (*name)[0] != '.')
            words_add(ours == NULL && is_foreign && left_out != NULL ? left_out : paths, path);
    }
    return TRUE;
}
