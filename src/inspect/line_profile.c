/* Sums the simulator's counts by kernel, and by the user's line. */
#include "inspect/line_profile.h"

#include <string.h>

#include "draw/reader.h"
#include "inspect/line_profile_data.h"
#include "wire/simulator_run.h"

enum { MAX_KERNELS = 1000 };

static void kernel_free(gpointer data)
{
    CountedKernel *kernel = data;
    g_free(kernel->symbol);
    g_array_unref(kernel->lines);
    g_free(kernel);
}

LineProfile *line_profile_new(const Places *places)
{
    LineProfile *profile = g_new(LineProfile, 1);
    *profile = (LineProfile){places, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                             g_ptr_array_new_with_free_func(kernel_free), 0};
    return profile;
}

void line_profile_free(LineProfile *profile)
{
    g_hash_table_unref(profile->files);
    g_ptr_array_unref(profile->kernels);
    g_free(profile);
}

/* Finds or adds the kernel. NULL when MAX_KERNELS is reached. */
static CountedKernel *find_kernel(LineProfile *profile, const ProfiledLaunch *launch)
{
    for (guint i = 0; i < profile->kernels->len; i++) {
        CountedKernel *kernel = profile->kernels->pdata[i];
        if (memcmp(kernel->grid, launch->grid, sizeof kernel->grid) == 0 &&
            memcmp(kernel->block, launch->block, sizeof kernel->block) == 0 &&
            g_str_equal(kernel->symbol, launch->kernel))
            return kernel;
    }
    if (profile->kernels->len == MAX_KERNELS)
        return NULL;
    CountedKernel *kernel = g_new0(CountedKernel, 1);
    kernel->symbol = g_strdup(launch->kernel);
    kernel->lines = g_array_new(FALSE, FALSE, sizeof(CountedLine));
    memcpy(kernel->grid, launch->grid, sizeof kernel->grid);
    memcpy(kernel->block, launch->block, sizeof kernel->block);
    g_ptr_array_add(profile->kernels, kernel);
    return kernel;
}

static char *users_file(LineProfile *profile, const char *escaped)
{
    gpointer file = NULL;
    if (g_hash_table_lookup_extended(profile->files, escaped, NULL, &file))
        return file;
    g_autofree char *name = g_strcompress(escaped);
    if (place_is_users(profile->places, &(Place){.file = name}))
        file = g_steal_pointer(&name);
    g_hash_table_insert(profile->files, g_strdup(escaped), file);
    return file;
}

/* Code from a library's header goes with the user's line that called it. */
static Place users_place(LineProfile *profile, const ProfiledLine *line, const char *names,
                         gsize size)
{
    for (guint i = 0; i < MIN(line->depth, SOURCE_DEPTH); i++) {
        char *file =
            line->lines[i].file < size ? users_file(profile, names + line->lines[i].file) : NULL;
        if (file != NULL && (int)line->lines[i].line > 0)
            return (Place){file, (int)line->lines[i].line, 0};
    }
    return (Place){0};
}

static void add_counts(Counts *sum, const Counts *counts)
{
    sum->instructions += counts->instructions;
    sum->active_lanes += counts->active_lanes;
    for (gsize access = 0; access < G_N_ELEMENTS(sum->global); access++) {
        sum->global[access].requests += counts->global[access].requests;
        sum->global[access].sectors += counts->global[access].sectors;
        sum->global[access].ideal += counts->global[access].ideal;
        sum->shared[access].requests += counts->shared[access].requests;
        sum->shared[access].wavefronts += counts->shared[access].wavefronts;
        sum->shared[access].ideal += counts->shared[access].ideal;
    }
    sum->branches += counts->branches;
    sum->divergent_branches += counts->divergent_branches;
}

static int compare_places(const Place *a, const Place *b)
{
    int by_file = g_strcmp0(a->file, b->file);
    return by_file != 0 ? by_file : a->line - b->line;
}

static Counts *counts_at(CountedKernel *kernel, Place place)
{
    GArray *lines = kernel->lines;
    guint at = 0;
    while (at < lines->len &&
           compare_places(&g_array_index(lines, CountedLine, at).place, &place) < 0)
        at++;
    if (at == lines->len ||
        compare_places(&g_array_index(lines, CountedLine, at).place, &place) != 0)
        g_array_insert_vals(lines, at, &(CountedLine){.place = place}, 1);
    return &g_array_index(lines, CountedLine, at).counts;
}

void line_profile_add(LineProfile *profile, const void *payload, gsize size)
{
    Reader reader = {payload, size, FALSE};
    ProfiledLaunch launch;
    reader_copy(&reader, &launch, sizeof launch);
    gsize lines_size = reader.failed ? 0 : launch.line_count * sizeof(ProfiledLine);
    Reader lines = {reader_take(&reader, lines_size), lines_size, FALSE};
    if (reader.failed)
        return;
    launch.kernel[sizeof launch.kernel - 1] = '\0';
    CountedKernel *kernel = find_kernel(profile, &launch);
    if (kernel == NULL) {
        profile->unlisted_launches++;
        return;
    }
    kernel->launches++;
    g_autoptr(GString) names = g_string_new_len(reader.next, (gssize)reader.left);
    for (ProfiledLine line; reader_copy(&lines, &line, sizeof line);) {
        add_counts(&kernel->total, &line.counts);
        add_counts(counts_at(kernel, users_place(profile, &line, names->str, names->len)),
                   &line.counts);
    }
}
