#include "draw/font.h"

#include <math.h>
#include <string.h>

/* A path runs along the middle of its strokes. Lower case is 10 high.
 *   M x y                    lift the pen and move      L x y    a line
 *   C x1 y1 x2 y2 x y        a Bézier curve             D x y    a dot
 *   A cx cy rx ry from to    an arc, in degrees         O ...    the same with the pen lifted */
typedef struct {
    gunichar letter;
    float width;
    const char *path;
} Glyph;

#define BOWL "O4 5 4 5.1 0 360"
#define SHOULDER "M0 6.4A3.7 6.4 3.7 3.7 180 0L7.4 0"
#define CUP "M0 10A3.7 3.6 3.7 3.7 180 360M7.4 10L7.4 0"
#define UPPER_BOWL "M0 0L0 14A4.8 10.1 3.9 3.9 90 -90L0 6.2"
#define RING "O5.8 7 5.8 7.15 0 360"

/* Sorted by letter. */
static const Glyph glyphs[] = {
    {' ', 2, ""},
    {'!', 1, "M.5 14L.5 4.5D.5 .4"},
    {'"', 3.4, "M0 14L0 10M3.4 14L3.4 10"},
    {'#', 9, "M1.6 0L3.8 14M5.4 0L7.6 14M0 4.5L8.6 4.5M.6 9.5L9.2 9.5"},
    {'$', 8, "O4 10 3.7 2.9 25 270A4 4 4 3.1 90 -155M4 15L4 -1.4"},
    {'%', 13, "O2.5 10.7 2.5 3.3 0 360O10.5 3.3 2.5 3.3 0 360M2.6 0L10.4 14"},
    {'&', 10, "M10 0L2.4 9.4A4.2 11.4 2.6 2.7 215 -40L1.4 6.2A4 3.6 4 3.7 135 320L9.4 6"},
    {'\'', 0, "M0 14L0 10"},
    {'(', 3, "M3 15C-1 10 -1 2 3 -3"},
    {')', 3, "M0 15C4 10 4 2 0 -3"},
    {'*', 6, "M3 14L3 7.4M0 12.4L6 9M0 9L6 12.4"},
    {'+', 8, "M0 6L8 6M4 2L4 10"},
    {',', 1, "D.6 .4M.9 .2L-.2 -2.8"},
    {'-', 4.6, "M0 5.6L4.6 5.6"},
    {'.', 1, "D.5 .4"},
    {'/', 5, "M0 -1.5L5 14.6"},
    {'0', 8, "M4 14.1C9.3 14.1 9.3 -.1 4 -.1C-1.3 -.1 -1.3 14.1 4 14.1"},
    {'1', 7, "M1 11.2L4.6 14L4.6 0"},
    {'2', 8, "O3.9 10.3 3.7 3.8 165 -35L0 0L8 0"},
    {'3', 8, "O3.8 10.8 3.6 3.3 160 -90L3 7.5A3.9 3.7 4.1 3.8 90 -165"},
    {'4', 8.4, "M6.4 0L6.4 14L-.2 3.8L8.6 3.8"},
    {'5', 8, "M7.3 14L1.3 14L.6 7.4A3.7 4.4 4.3 4.5 132 -150"},
    {'6', 8, "O4 4.3 4 4.4 0 360M0 4.3C0 13 2.6 15.6 7.2 13.3"},
    {'7', 8, "M0 14L8 14L2.6 0"},
    {'8', 8, "O4 10.8 3.5 3.3 0 360O4 3.7 4 3.8 0 360"},
    {'9', 8, "O4 9.7 4 4.4 0 360M8 9.7C8 1 5.4 -1.6 .8 .7"},
    {':', 1, "D.5 .4D.5 9.2"},
    {';', 1, "D.6 9.2D.6 .4M.9 .2L-.2 -2.8"},
    {'<', 7.4, "M7.4 10L0 6L7.4 2"},
    {'=', 8, "M0 8.2L8 8.2M0 3.8L8 3.8"},
    {'>', 7.4, "M0 10L7.4 6L0 2"},
    {'?', 7, "O3.5 10.9 3.5 3.2 165 -50L3.4 6.4L3.4 4.5D3.4 .4"},
    {'@', 14, "O6.8 5.6 2.8 3.5 0 360M9.6 9A11.8 4.6 2.2 2.6 180 360A7 5.6 7 7.8 0 295"},
    {'A', 11, "M0 0L5.5 14L11 0M1.8 4.4L9.2 4.4"},
    {'B', 9, "M0 7.4L0 14A4.8 10.7 3.4 3.3 90 -90M0 7.4A5.2 3.7 3.8 3.7 90 -90L0 0L0 7.4"},
    {'C', 10.4, "O6 7 6 7.15 42 318"},
    {'D', 10.2, "M0 0L0 14A3.8 7 6.4 7 90 -90L0 0"},
    {'E', 8, "M8 14L0 14L0 0L8 0M0 7.3L7.2 7.3"},
    {'F', 7.4, "M8 14L0 14L0 0M0 7L7 7"},
    {'G', 11, "O6 7 6 7.15 42 325L10.9 6.4L6.4 6.4"},
    {'H', 9.8, "M0 0L0 14M9.8 0L9.8 14M0 7.3L9.8 7.3"},
    {'I', .6, "M.3 0L.3 14"},
    {'J', 6.6, "M6.6 14A3.3 3.5 3.3 3.6 0 -175"},
    {'K', 9, "M0 0L0 14M8.8 14L0 4.8M3.2 8L9.4 0"},
    {'L', 7, "M0 14L0 0L7.6 0"},
    {'M', 12.4, "M0 0L0 14L6.2 .6L12.4 14L12.4 0"},
    {'N', 9.8, "M0 0L0 14L9.8 0L9.8 14"},
    {'O', 11.6, RING},
    {'P', 8.4, UPPER_BOWL},
    {'Q', 11.6, RING "M7 3.2L11.4 -1.2"},
    {'R', 9, UPPER_BOWL "M4.8 6.2L9 0"},
    {'S', 9, "M8.6 11.6C7.4 15.2 .4 15 .4 10.6C.4 6.4 9 8.2 9 3.6C9 -1.2 .8 -1.2 0 2.8"},
    {'T', 9.2, "M-.4 14L9.6 14M4.6 14L4.6 0"},
    {'U', 9.8, "M0 14A4.9 4.6 4.9 4.7 180 360L9.8 14"},
    {'V', 10, "M-.3 14L5 0L10.3 14"},
    {'W', 15.4, "M0 14L3.7 0L7.7 13.6L11.7 0L15.4 14"},
    {'X', 9.6, "M0 0L9.4 14M.2 14L9.6 0"},
    {'Y', 9.4, "M-.3 14L4.7 6L9.7 14M4.7 6L4.7 0"},
    {'Z', 9.2, "M.2 14L9 14L0 0L9.2 0"},
    {'[', 3, "M3 15L0 15L0 -3L3 -3"},
    {'\\', 5, "M5 -1.5L0 14.6"},
    {']', 3, "M0 15L3 15L3 -3L0 -3"},
    {'^', 7, "M0 8.4L3.5 14L7 8.4"},
    {'_', 7, "M-.6 -2.4L7.6 -2.4"},
    {'`', 2, "M0 15L2 12.4"},
    {'a', 7.4, "O3.9 7.2 3.5 2.9 155 0L7.4 0M7.4 5.8C3 5.6 0 5.4 0 2.6C0 -1 7.4 -1 7.4 3.8"},
    {'b', 8, "M0 14.8L0 0" BOWL},
    {'c', 7.2, "O4.2 5 4.2 5.1 42 318"},
    {'d', 8, "M8 14.8L8 0" BOWL},
    {'e', 8, "M0 5.2L8.1 5.2A4.1 5 4.1 5.1 2 322"},
    {'f', 4.4, "M1.8 0A4.4 12.2 2.6 2.6 180 75M-.4 10L4.6 10"},
    {'g', 8, BOWL "M8 10A4.1 -.7 3.9 3.5 0 -150"},
    {'h', 7.4, "M0 14.8L0 0" SHOULDER},
    {'i', .4, "M.2 0L.2 10D.2 13.9"},
    {'j', 1.4, "M1.2 10A-.8 -2 2 2.2 0 -95D1.2 13.9"},
    {'k', 6.6, "M0 14.8L0 0M6.4 10L0 3.6M2.4 5.8L7 0"},
    {'l', .4, "M.2 0L.2 14.8"},
    {'m', 12.8, "M0 10L0 0O3.2 6.8 3.2 3.3 180 0L6.4 0O9.6 6.8 3.2 3.3 180 0L12.8 0"},
    {'n', 7.4, "M0 10L0 0" SHOULDER},
    {'o', 8.4, "O4.2 5 4.2 5.1 0 360"},
    {'p', 8, "M0 10L0 -4.2" BOWL},
    {'q', 8, "M8 10L8 -4.2" BOWL},
    {'r', 4, "M0 10L0 0O3.8 6.2 3.8 3.9 180 80"},
    {'s', 6.8, "M6.5 8.4C5.6 10.9 .3 10.8 .3 7.6C.3 4.4 6.8 5.9 6.8 2.5C6.8 -.9 .7 -.9 0 1.9"},
    {'t', 4.6, "M1.7 13A3.9 2.2 2.2 2.3 180 290M-.4 10L4.6 10"},
    {'u', 7.4, CUP},
    {'v', 7.4, "M-.2 10L3.7 0L7.6 10"},
    {'w', 12, "M-.2 10L2.8 0L6 9.8L9.2 0L12.2 10"},
    {'x', 7.2, "M0 0L7 10M.2 10L7.2 0"},
    {'y', 7.4, "M-.2 10L3.8 0M7.6 10L3 -2.2C2.4 -3.8 1.8 -4.3 .3 -4.1"},
    {'z', 7, "M.2 10L6.8 10L0 0L7 0"},
    {'{', 4.4, "M4.4 15C-.4 15 4.6 6 0 6C4.6 6 -.4 -3 4.4 -3"},
    {'|', 1, "M.5 15L.5 -3.6"},
    {'}', 4.4, "M0 15C4.8 15 -.2 6 4.4 6C-.2 6 4.8 -3 0 -3"},
    {'~', 8.4, "M0 5C2.6 11 5.8 1 8.4 7"},
    {0xb0 /* ° */, 4.4, "O2.2 11.8 2.2 2.2 0 360"},
    {0xb1 /* ± */, 8, "M0 7.6L8 7.6M4 4L4 11.2M0 .6L8 .6"},
    {0xb2 /* ² */, 4.6, "O2.3 13 2.1 2 165 -35L0 7.6L4.6 7.6"},
    {0xb3 /* ³ */, 4.6, "O2.2 13.2 2 1.8 160 -90A2.2 9.4 2.3 2 90 -165"},
    {0xb5 /* µ */, 7.4, CUP "M0 4L0 -4.2"},
    {0xb7 /* · */, 1, "D.5 6"},
    {0xd7 /* × */, 7, "M0 2.5L7 9.5M0 9.5L7 2.5"},
    {0x394 /* Δ */, 11, "M0 0L5.5 14L11 0L0 0"},
    {0x3bc /* μ */, 7.4, CUP "M0 4L0 -4.2"},
    {0x3c0 /* π */, 9, "M0 10L9 10M2.2 10L2 0M6.8 10A8.4 1.6 1.6 1.7 180 290"},
    {0x2013 /* – */, 8, "M0 6L8 6"},
    {0x2026 /* … */, 10, "D.5 .4D5 .4D9.5 .4"},
    {0x2192 /* → */, 12, "M0 6L12 6M8.2 9.6L12 6L8.2 2.4"},
    {0x2212 /* − */, 8, "M0 6L8 6"},
};

#define LETTER_GAP 3.5
enum { CURVE_PIECES = 20 };

typedef struct {
    FontPen pen;
    gpointer data;
    double origin, x, y;
} Tracer;

static int compare_letter(const void *letter, const void *glyph)
{
    return (int)*(const gunichar *)letter - (int)((const Glyph *)glyph)->letter;
}

static const Glyph *find_glyph(gunichar letter)
{
    return bsearch(&letter, glyphs, G_N_ELEMENTS(glyphs), sizeof *glyphs, compare_letter);
}

gboolean font_can_draw(const char *text)
{
    for (; *text != '\0'; text = g_utf8_next_char(text))
        if (find_glyph(g_utf8_get_char(text)) == NULL)
            return FALSE;
    return TRUE;
}

static void step_to(Tracer *tracer, gboolean draws, double x, double y)
{
    if (draws)
        tracer->pen(tracer->origin + tracer->x, tracer->y, tracer->origin + x, y, tracer->data);
    tracer->x = x;
    tracer->y = y;
}

static void trace_arc(Tracer *tracer, gboolean is_joined, const double *n)
{
    for (int i = 0; i <= CURVE_PIECES; i++) {
        double angle = (n[4] + (n[5] - n[4]) * i / CURVE_PIECES) * G_PI / 180;
        step_to(tracer, is_joined || i > 0, n[0] + n[2] * cos(angle), n[1] + n[3] * sin(angle));
    }
}

static double bezier(double t, double from, const double *n)
{
    double s = 1 - t;
    return s * s * s * from + 3 * s * t * (s * n[0] + t * n[2]) + t * t * t * n[4];
}

static void trace_curve(Tracer *tracer, const double *n)
{
    double x = tracer->x, y = tracer->y;
    for (int i = 1; i <= CURVE_PIECES; i++) {
        double t = (double)i / CURVE_PIECES;
        step_to(tracer, TRUE, bezier(t, x, n), bezier(t, y, n + 1));
    }
}

static void trace_path(Tracer *tracer, const char *path)
{
    while (*path != '\0') {
        char command = *path++;
        double n[6] = {0};
        for (int i = 0; i < (strchr("MLD", command) != NULL ? 2 : 6); i++)
            n[i] = g_ascii_strtod(path, (char **)&path);
        if (command == 'C')
            trace_curve(tracer, n);
        else if (command == 'D')
            trace_arc(tracer, FALSE, (double[]){n[0], n[1], 0.4, 0.4, 0, 360});
        else if (command == 'A' || command == 'O')
            trace_arc(tracer, command == 'A', n);
        else
            step_to(tracer, command == 'L', n[0], n[1]);
    }
}

double font_trace(const char *text, FontPen pen, gpointer data)
{
    Tracer tracer = {pen, data, .origin = LETTER_GAP / 2};
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        const Glyph *glyph = find_glyph(g_utf8_get_char(text));
        glyph = glyph != NULL ? glyph : find_glyph('?');
        if (pen != NULL)
            trace_path(&tracer, glyph->path);
        tracer.origin += glyph->width + LETTER_GAP;
    }
    return tracer.origin - LETTER_GAP / 2;
}
