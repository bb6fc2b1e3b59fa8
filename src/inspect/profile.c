#include "inspect/profile.h"

#include <math.h>
#include <string.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/text.h"
#include "draw/labels.h"
#include "draw/page.h"
#include "explain/symbols.h"

enum { MAX_KERNELS = 20, MAX_ADVISED = 5, MAX_ADVICE = 3, MAX_LETTERS = 600, MAX_TEXT = 200000 };

typedef enum { DURATION, MEMORY, COMPUTE, ACHIEVED, THEORETICAL, METRIC_COUNT } Metric;

/* Each captures the unit and the value. */
#define METRIC(name, unit) "^ +" name " +(" unit ") +(\\d[\\d,.]*) *$"
static const char *const metric_patterns[METRIC_COUNT] = {
    METRIC("Duration", "[num]?s(?:econd)?"),    METRIC("Memory Throughput", "%"),
    METRIC("Compute \\(SM\\) Throughput", "%"), METRIC("Achieved Occupancy", "%"),
    METRIC("Theoretical Occupancy", "%"),
};

/* All the launches of one kernel with one shape. */
typedef struct {
    char *name, *grid, *block;
    guint launches;
    double sums[METRIC_COUNT]; /* of seconds or fractions; NaN when not measured */
    char *report;              /* of the first launch */
} ProfiledKernel;

static void kernel_free(gpointer data)
{
    ProfiledKernel *kernel = data;
    g_free(kernel->name);
    g_free(kernel->grid);
    g_free(kernel->block);
    g_free(kernel->report);
    g_free(kernel);
}

/*
 * Parses one of ncu's numbers. Separators follow the locale, but a fraction always has two digits,
 * so a separator before three digits groups thousands.
 */
static double number_of(const char *digits)
{
    g_autofree char *ungrouped = text_substitute(digits, "[,.](?=\\d{3})", "");
    return g_ascii_strtod(g_strdelimit(ungrouped, ",", '.'), NULL);
}

static double metric_in(const char *report, Metric metric)
{
    g_auto(GStrv) row = text_match(report, metric_patterns[metric]);
    if (row == NULL)
        return NAN;
    char unit = row[1][0];
    double scale = unit == '%'   ? 1e-2
                   : unit == 'm' ? 1e-3
                   : unit == 'u' ? 1e-6
                   : unit == 'n' ? 1e-9
                                 : 1;
    return number_of(row[2]) * scale;
}

static char *shape_text(const char *extents)
{
    g_autofree char *trimmed = text_substitute(extents, "(?:, 1)+\\z", "");
    return text_replace(trimmed, ", ", "×");
}

static gboolean is_same_kernel(gconstpointer a, gconstpointer b)
{
    const ProfiledKernel *first = a;
    const ProfiledKernel *second = b;
    return g_str_equal(first->name, second->name) && g_str_equal(first->grid, second->grid) &&
           g_str_equal(first->block, second->block);
}

#define LAUNCH_HEADING "^  (\\S.*) \\(([\\d, ]+)\\)x\\(([\\d, ]+)\\), Context "

static void add_launch(GPtrArray *kernels, const char *report)
{
    g_auto(GStrv) heading = text_match(report, LAUNCH_HEADING);
    if (heading == NULL)
        return;
    ProfiledKernel *kernel = g_new(ProfiledKernel, 1);
    *kernel = (ProfiledKernel){g_strdup(heading[1]), shape_text(heading[2]), shape_text(heading[3]),
                               .report = g_strdup(report)};
    guint index = kernels->len;
    if (g_ptr_array_find_with_equal_func(kernels, kernel, is_same_kernel, &index))
        kernel_free(kernel);
    else
        g_ptr_array_add(kernels, kernel);
    kernel = kernels->pdata[index];
    kernel->launches++;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        kernel->sums[metric] += metric_in(report, metric);
}

static int compare_kernels(gconstpointer a, gconstpointer b)
{
    double first = (*(const ProfiledKernel *const *)a)->sums[DURATION];
    double second = (*(const ProfiledKernel *const *)b)->sums[DURATION];
    return (first < second) - (first > second);
}

/* Returns the kernels, sorted by total time, longest first. */
static GPtrArray *kernels_parse(const char *text)
{
    GPtrArray *kernels = g_ptr_array_new_with_free_func(kernel_free);
    g_auto(GStrv) reports = g_regex_split(pattern("\\n(?=  \\S)"), text, 0);
    for (char **report = reports; *report != NULL; report++)
        add_launch(kernels, *report);
    g_ptr_array_sort(kernels, compare_kernels);
    return kernels;
}

static void add_row(Table *table, const ProfiledKernel *kernel)
{
    table_take(table, symbol_label(kernel->name));
    table_take(table, label_count(kernel->launches));
    table_add(table, "%s", kernel->grid);
    table_add(table, "%s", kernel->block);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        double mean = kernel->sums[metric] / kernel->launches;
        if (isnan(mean))
            table_add(table, "-");
        else if (metric == DURATION)
            table_take(table, text_seconds(mean));
        else if (metric == THEORETICAL)
            table_add(table, "%.1f%%", mean * 100);
        else
            table_add_share(table, mean);
    }
}

static void add_table(Page *page, const GPtrArray *kernels)
{
    g_autoptr(Table) table = table_new(
        "Profile", WORDS("Kernel", "Launches", "Grid", "Block", "Duration", "Memory, of peak",
                         "Compute, of peak", "Occupancy", "Theoretical"));
    for (guint i = 0; i < MIN(kernels->len, MAX_KERNELS); i++)
        add_row(table, kernels->pdata[i]);
    page_table(page, table);
    if (kernels->len > MAX_KERNELS)
        page_remark(page, NULL, "… and %u more.", kernels->len - MAX_KERNELS);
}

/* The first few sentences of ncu's advice, without those that only point to its other pages. */
static char *advice_text(const char *paragraph)
{
    g_autofree char *spaced = text_substitute(paragraph, "\\s+", " ");
    g_autofree char *own = text_substitute(
        spaced, "(?<=\\.) (?:See|Look at|Check|Start by|Read) (?:[^.]|\\.(?=\\S))*+\\.?", "");
    g_autofree char *brief = text_substitute(own, "\\A(.{200,}?\\.) [A-Z].*", "\\1");
    g_autofree char *advice =
        text_substitute(g_strstrip(brief), "\\A(Est\\. [\\w ]+: [\\d.,]+%) (.*)", "\\2 (\\1)");
    return label_new(advice, MAX_LETTERS);
}

/*
 * The estimated speed-up, for sorting. Advice without one is about the whole kernel, so it sorts
 * first.
 */
static double promise_of(const char *paragraph)
{
    g_auto(GStrv) estimate = text_match(paragraph, "\\AEst\\. [\\w ]+: (\\d+)");
    return estimate != NULL ? text_to_int(estimate[1]) : G_MAXDOUBLE;
}

static int compare_advice(gconstpointer a, gconstpointer b)
{
    double first = promise_of(*(char *const *)a);
    double second = promise_of(*(char *const *)b);
    return (first < second) - (first > second);
}

#define PARAGRAPH(kind) "^ +" kind " +(.*(?:\\n {8,}+\\S.*){0,20})"

static void add_advice(Page *page, const ProfiledKernel *kernel)
{
    g_auto(GStrv) found = text_match_all(kernel->report, text_matches(kernel->report, "^ +OPT ")
                                                             ? PARAGRAPH("OPT")
                                                             : PARAGRAPH("(?:WRN|INF)"));
    g_autoptr(GPtrArray) paragraphs = words_new();
    words_add_all(paragraphs, found);
    g_ptr_array_sort(paragraphs, compare_advice);
    g_autofree char *name = symbol_label(kernel->name);
    if (paragraphs->len > 0)
        page_remark(page, name, "· ncu's advice");
    for (guint i = 0; i < MIN(paragraphs->len, MAX_ADVICE); i++) {
        g_autofree char *advice = advice_text(paragraphs->pdata[i]);
        page_remark(page, NULL, "• %s", advice);
    }
}

/* Truncates the text to MAX_TEXT, at the end of a line. */
static void shorten(GString *text)
{
    if (text->len <= MAX_TEXT)
        return;
    const char *end = g_strrstr_len(text->str, MAX_TEXT, "\n");
    g_string_truncate(text, end != NULL ? (gsize)(end - text->str) : MAX_TEXT);
    g_string_append(text, "\n… The rest is left out. -a \"--launch-count N\" profiles fewer "
                          "launches, and -a \"--log-file FILE\" keeps it all.");
}

static void show_report(const char *whole, gboolean wants_text, EventSink sink)
{
    g_autoptr(GPtrArray) kernels = kernels_parse(whole);
    g_autoptr(GString) text = g_string_new(whole);
    shorten(text);
    if (kernels->len == 0 || isnan(((const ProfiledKernel *)kernels->pdata[0])->sums[DURATION])) {
        emit_note(sink, "%s", text->str);
        return;
    }
    g_auto(Page) page = page_new();
    add_table(&page, kernels);
    for (guint i = 0; i < MIN(kernels->len, MAX_ADVISED); i++)
        add_advice(&page, kernels->pdata[i]);
    page_attach(&page, "ncu's full report", text->str);
    if (wants_text)
        g_string_append_printf(page.text, "\n%s", text->str);
    page_show(&page, sink);
}

static const char *fix_for(const char *errors)
{
    if (strstr(errors, "ERR_NVGPUCTRPERM") != NULL)
        return "\nOnly administrators may read this GPU's counters. To allow everyone, an "
               "administrator puts\n  options nvidia NVreg_RestrictProfilingToAdminUsers=0\nin a "
               "file in /etc/modprobe.d/ and reboots. A container needs --cap-add=SYS_ADMIN.\n"
               "--timeline and --resources need no counters.";
    if (strstr(errors, "LaunchFailed") != NULL)
        return "\nEither the kernel faulted, which --sanitize would show, or this GPU refused a "
               "counter. --timeline needs none.";
    if (text_matches(errors, "(?i)lock.*clock|clock.*lock"))
        return "\nTo leave the GPU's clocks alone, add -a \"--clock-control none\".";
    if (text_matches(errors, "(?i)driver resource|counter.*unavailable"))
        return "\nAnother profiler or monitor, such as DCGM, holds the counters. --timeline needs "
               "none.";
    return "";
}

gboolean profile_show(const char *log, gboolean wants_text, EventSink sink, GError **error)
{
    /* The program's own exit code is reported with the run. */
    g_auto(GStrv) errors =
        text_match_all(log, "^==ERROR== (?!The application returned an error code)(.*)");
    g_autofree char *report = text_substitute(
        log, "^(?:==ERROR== |==PROF== (?:Connected|Disconnected|Profiling)|\\[\\d+\\] \\S+@).*\\n?",
        "");
    if (!text_is_blank(report))
        show_report(report, wants_text, sink);
    if (*errors == NULL)
        return TRUE;
    g_autofree char *all = g_strjoinv("\n", errors);
    g_autofree char *cause = g_strndup(all, 2000);
    return fail(error, ERROR_SETUP, "ncu could not profile the program.\n%s%s", cause,
                fix_for(all));
}
