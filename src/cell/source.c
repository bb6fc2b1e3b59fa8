#include "cell/source.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "cell/cell.h"
#include "cell/lexer.h"

Source *source_new(const char *name, const char *folder, const char *text, int first_line)
{
    Source *source = g_new(Source, 1);
    *source =
        (Source){g_strdup(name), g_strdup(folder), lexer_plain_spaces(text), first_line, FALSE};
    return source;
}

static char *read_regular_file(const char *path, gsize *size, GError **error)
{
    struct stat status;
    char *bytes = NULL;
    if (stat(path, &status) != 0)
        fail_errno(error, "Cannot read %s", path);
    else if (S_ISDIR(status.st_mode))
        fail(error, ERROR_USAGE, "%s is a folder, not a source file.", path);
    else if (status.st_size > CELL_MAX_SIZE)
        fail(error, ERROR_LIMIT,
             "%s is larger than the limit of 4 MiB. Keep large data in a header.", path);
    else
        g_file_get_contents(path, &bytes, size, error);
    return bytes;
}

char *source_file_read(const char *path, GError **error)
{
    gsize size = 0;
    g_autofree char *bytes = read_regular_file(path, &size, error);
    if (bytes == NULL || strlen(bytes) == size)
        return bytes != NULL ? cell_normalise(bytes) : NULL;
    fail(error, ERROR_USAGE, "%s holds NUL bytes. If it is UTF-16 text, save it as UTF-8.", path);
    return NULL;
}

Source *source_read(const char *path, const char *name, GError **error)
{
    g_autofree char *text = source_file_read(path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    return text != NULL ? source_new(name, folder, text, 1) : NULL;
}

void source_free(Source *source)
{
    g_free(source->name);
    g_free(source->folder);
    g_free(source->text);
    g_free(source);
}

GPtrArray *sources_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
}

const char *source_language(const char *name)
{
    if (text_matches(name, "\\.(cpp|cc|cxx)\\z"))
        return ".cpp";
    return g_str_has_suffix(name, ".cu") ? ".cu" : g_str_has_suffix(name, ".c") ? ".c" : NULL;
}

gboolean source_is_header(const char *name)
{
    return text_matches(name, "\\.(h|cuh|hpp)\\z");
}

char *source_text_from(const Source *source, gsize offset)
{
    g_autofree char *name = text_substitute(source->name, "[\\\\\"]", "\\\\\\0");
    int line = source->first_line + line_number_at(source->text, offset) - 1;
    return g_strdup_printf("#line %d \"%s\"\n%s", line, g_strdelimit(name, "\n", '?'),
                           source->text + offset);
}

Hash source_outline(const Source *source)
{
    g_autofree char *code = lexer_code_only(source->text);
    g_auto(GStrv) marks =
        text_match_all(code, "(#\\s*include.*|__(?:global|device|constant|managed)__[^{;=]*|<<<)");
    Hash outline = {0};
    hash_add_text(&outline, source->name);
    hash_add_words(&outline, marks);
    static const char *const names[] = {"printf",   "cublas", "curand", "cufft", "cusparse",
                                        "cusolver", "nvrtc",  "cuInit", "omp_"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        hash_add_text(&outline, strstr(code, names[i]) != NULL ? names[i] : NULL);
    return outline;
}
