#include "explain/sanitizer.h"

#include <string.h>

#include "base/emit.h"
#include "base/error.h"
#include "base/text.h"
#include "draw/labels.h"
#include "explain/device_path.h"

enum { MAX_SHOWN = 10, MAX_LETTERS = 300, MAX_QUOTED = 2000 };

/*
 * The tool prints one error per thread. The limit is high because only printed errors can be
 * grouped.
 */
#define PRINT_LIMIT "5000"
#define COMMON_ARGUMENTS "--print-limit", PRINT_LIMIT, "--demangle", "simple"

char *const *sanitizer_arguments(const char *tool)
{
    /*
     * cucell reports failed API calls itself. Host backtraces are slow to print, so only initcheck
     * gets them: nothing else locates a copy of uninitialised memory.
     */
    static char *const memcheck[] = {
        COMMON_ARGUMENTS, "--report-api-errors", "no", "--show-backtrace", "device", NULL};
    static char *const initcheck[] = {COMMON_ARGUMENTS, NULL};
    static char *const others[] = {COMMON_ARGUMENTS, "--show-backtrace", "device", NULL};
    return g_str_equal(tool, "memcheck")    ? memcheck
           : g_str_equal(tool, "initcheck") ? initcheck
                                            : others;
}

/* A group of log entries that report the same error at the same source lines. */
typedef struct {
    char *entry; /* the first entry of the group */
    guint64 count;
} Finding;

static void finding_free(gpointer data)
{
    g_free(((Finding *)data)->entry);
    g_free(data);
}

typedef struct {
    const char *tool;
    const Places *places;
    GPtrArray *findings;
    GHashTable *by_likeness;
    GString *complaints; /* the tool's messages about its own problems */
} Log;

static void log_clear(Log *log)
{
    g_ptr_array_unref(log->findings);
    g_hash_table_unref(log->by_likeness);
    g_string_free(log->complaints, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Log, log_clear)

/*
 * The key for grouping entries: the text without what varies between repeats of one error, such as
 * addresses, thread indices and instruction offsets.
 */
static char *likeness_of(const char *entry)
{
    return text_substitute(entry,
                           "0x[[:xdigit:]]+|\\(\\d+,\\d+,\\d+\\)|\\[\\d+ hazards?\\]|"
                           "^ +(?:and is|Address|Access (?:to|at)|Current Value) .*",
                           "");
}

static void add_finding(Log *log, const char *entry)
{
    g_autofree char *likeness = likeness_of(entry);
    Finding *finding = g_hash_table_lookup(log->by_likeness, likeness);
    if (finding == NULL) {
        finding = g_new0(Finding, 1);
        finding->entry = g_strdup(entry);
        g_ptr_array_add(log->findings, finding);
        g_hash_table_insert(log->by_likeness, g_steal_pointer(&likeness), finding);
    }
    finding->count++;
}

static void add_entry(Log *log, const char *entry)
{
    if (text_matches(entry, "\\A(?:COMPUTE-SANITIZER|\\w+ SUMMARY:|Target application returned|"
                            "Program hit |CUDA API |Error: process didn't terminate)"))
        return;
    if (text_matches(entry, "^ +(?:at|by thread|Saved host backtrace) |Race reported|hazard "
                            "detected|\\A(?:Leaked|Host API|Uninitialized|Invalid) ") &&
        !g_str_has_prefix(entry, "Internal Sanitizer"))
        add_finding(log, entry);
    else if (log->complaints->len < MAX_QUOTED && strstr(log->complaints->str, entry) == NULL)
        g_string_append(log->complaints, entry);
}

/* An entry is a line at the margin and the indented ones below it. */
static void read_entries(Log *log, const char *text)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    g_autoptr(GString) entry = g_string_new(NULL);
    for (char **line = lines;; line++) {
        const char *content = *line != NULL ? *line + strspn(*line, "=") : "";
        content += *content == ' ';
        if (*content != ' ' && entry->len > 0) {
            add_entry(log, entry->str);
            g_string_truncate(entry, 0);
        }
        if (*line == NULL)
            return;
        if (!text_is_blank(content))
            g_string_append_printf(entry, "%s\n", content);
    }
}

/* A frame reads "f+0x70 in FILE:5", or in older versions "0x70 in FILE:5:f". The caller frees the
 * place's file, which is NULL unless it is the user's. */
static Place users_place_in(const Places *places, const char *line)
{
    g_auto(GStrv) frame = text_match(line, " in (.+?):(\\d+)(?=[: ]|\\z)");
    if (frame == NULL)
        return (Place){0};
    Place place = {device_path_resolve(places, frame[1]), text_to_int(frame[2]), 0};
    if (!place_is_users(places, &place))
        g_clear_pointer(&place.file, g_free);
    return place;
}

static void place_clear(gpointer place)
{
    g_free(((Place *)place)->file);
}

/* The user's frames, innermost first. */
static GArray *frames_of(const Places *places, const char *entry)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(Place));
    g_array_set_clear_func(frames, place_clear);
    g_auto(GStrv) lines =
        text_match_all(entry, "(?:\\A.*access at|^ +(?:at|(?:Device|Host) Frame:)) ?(.*)");
    for (char **line = lines; *line != NULL; line++) {
        Place place = users_place_in(places, *line);
        /* Skip the frames of cucell's runtime, which wraps the program's CUDA calls. */
        if (place.file != NULL && strstr(*line, "libcucell") == NULL)
            g_array_append_val(frames, place);
        else
            place_clear(&place);
    }
    return frames;
}

static char *headline_of(const char *entry)
{
    g_auto(GStrv) race = text_match(entry, "Race reported between (\\w+) access");
    if (race != NULL) {
        g_autofree char *access = g_ascii_strdown(race[1], -1);
        return g_strdup_printf("Race on shared memory: this %s is not ordered with other threads' "
                               "accesses",
                               access);
    }
    g_autofree char *line = text_substitute(entry, "\\A(?:Error|Warning): |(?s:\\.?\\n.*)", "");
    g_auto(GStrv) function = text_match(entry, "^ +at (?:0x\\w+ in (?:.*:\\d+:)?)?(?:void )?"
                                               "([A-Za-z_][\\w:]*)");
    return g_strconcat(line, function != NULL ? " in " : NULL, function != NULL ? function[1] : "",
                       NULL);
}

static void add_race_partners(GString *report, const Places *places, const char *entry)
{
    g_auto(GStrv) lines = text_match_all(entry, "^ +and (\\w+ access at .*)");
    for (int i = 0; i < MAX_SHOWN && lines[i] != NULL; i++) {
        g_auto(GStrv) parts = text_match(lines[i], "\\A(\\w+).*?(?: \\[(\\d+) hazards?\\])?\\z");
        Place place = users_place_in(places, lines[i]);
        g_autofree char *file = place.file;
        g_autofree char *label = place_label(places, &place);
        g_autofree char *access = g_ascii_strdown(parts[1], -1);
        guint64 hazards = MAX(g_ascii_strtoull(parts[2], NULL, 10), 1);
        g_autofree char *count = label_count(hazards);
        report_detail(report, "It races with the %s at %s (%s hazard%s).", access,
                      label != NULL ? label : "a library's line", count, text_plural(hazards));
        report_source(report, places, &place);
    }
}

/*
 * Joins the lines that are not stack frames, such as "Address 0x10 is out of bounds", into a
 * sentence.
 */
static void add_particulars(GString *report, const char *entry)
{
    g_auto(GStrv) lines = text_match_all(
        entry, "^ ++(?!at |in |by thread|and \\w+ access at|Saved host|\\w+ Frame:)(.*?)\\.?$");
    g_autofree char *joined = g_strjoinv(" ", lines);
    g_autofree char *sentence = label_new(joined, MAX_LETTERS);
    if (*sentence != '\0')
        report_detail(report, "%s.", sentence);
}

static void add_count(GString *report, const Finding *finding, gboolean is_cut)
{
    g_auto(GStrv) thread = text_match(finding->entry, "by (thread \\S+ in block \\S+)");
    g_autofree char *count = label_count(finding->count);
    if (finding->count > 1)
        report_detail(report, "It happened %s%s times%s%s.", is_cut ? "at least " : "", count,
                      thread != NULL ? ", for example in " : "", thread != NULL ? thread[1] : "");
    else if (thread != NULL)
        report_detail(report, "It happened in %s.", thread[1]);
}

static void report_finding(GString *report, const Places *places, const Finding *finding,
                           gboolean is_cut)
{
    g_autoptr(GArray) frames = frames_of(places, finding->entry);
    Place place = frames->len > 0 ? g_array_index(frames, Place, 0) : (Place){0};
    g_autofree char *whole = headline_of(finding->entry);
    g_autofree char *headline = label_new(whole, MAX_LETTERS);
    report_entry(report, places, &place, SEVERITY_ERROR, headline);
    add_race_partners(report, places, finding->entry);
    add_count(report, finding, is_cut);
    add_particulars(report, finding->entry);
    report_callers(report, places, frames);
}

static const char *advice_for(const char *tool)
{
    if (g_str_equal(tool, "racecheck"))
        return "Put a __syncthreads() between such accesses, or make them atomic.";
    if (g_str_equal(tool, "initcheck"))
        return "cudaMalloc does not clear memory. Write it first, or use cudaMemset.";
    if (g_str_equal(tool, "synccheck"))
        return "Every thread that a barrier names must reach that same barrier.";
    return "";
}

static gboolean fail_with_findings(const Log *log, const char *text, GError **error)
{
    g_auto(GStrv) unprinted = text_match(text, "(\\d+) errors were not printed");
    g_autoptr(GString) report = g_string_new(NULL);
    guint count = log->findings->len;
    for (guint i = 0; i < MIN(count, MAX_SHOWN); i++)
        report_finding(report, log->places, log->findings->pdata[i], unprinted != NULL);
    if (count > MAX_SHOWN)
        g_string_append_printf(report, "… and %u more.\n", count - MAX_SHOWN);
    if (unprinted != NULL) {
        g_autofree char *rest = label_count(g_ascii_strtoull(unprinted[1], NULL, 10));
        g_string_append_printf(report, "%s counted %s more errors than it listed.\n", log->tool,
                               rest);
    }
    g_string_append_printf(report, "%s%s", log->complaints->str, advice_for(log->tool));
    return fail(error, ERROR_SANITIZER, "%s found %u problem%s.\n%s", log->tool, count,
                text_plural(count), g_strchomp(report->str));
}

static const char *fix_for(const char *text)
{
    if (strstr(text, "before first instrumented") != NULL)
        return "The program made no CUDA call that reached a GPU.";
    if (text_matches(text, "(?i)not supported|unable to initialize|failed to initialize"))
        return "Use a compute-sanitizer as new as the driver. Some virtual GPUs, containers and "
               "WSL setups forbid it altogether.";
    return "";
}

static gboolean fail_to_check(const Log *log, const char *text, GError **error)
{
    g_autofree char *said =
        g_strndup(log->complaints->len > 0 ? log->complaints->str : text, MAX_QUOTED);
    g_autofree char *whole = g_strconcat(
        text_is_blank(said) ? "It wrote no report." : g_strchomp(said), "\n", fix_for(text), NULL);
    g_autofree char *cause = g_utf8_make_valid(g_strchomp(whole), -1);
    return fail(error, ERROR_SETUP, "compute-sanitizer could not check the program.\n%s", cause);
}

gboolean sanitizer_judge(const char *text, const char *tool, const Places *places,
                         const EventSink *sink, GError **error)
{
    g_auto(Log) log = {tool, places, g_ptr_array_new_with_free_func(finding_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       g_string_new(NULL)};
    read_entries(&log, text);
    if (log.findings->len > 0)
        return fail_with_findings(&log, text, error);
    gboolean has_failed = text_matches(log.complaints->str, "^(?:Error|Fatal|Internal)");
    /* If the program failed and the tool did not, the program's own error is the one to report. */
    if (sink == NULL && !has_failed)
        return TRUE;
    if (has_failed || !text_matches(text, "SUMMARY: 0 (?:errors|hazards)"))
        return fail_to_check(&log, text, error);
    emit_note(*sink, "%s%s found no problems.", log.complaints->str, tool);
    return TRUE;
}
