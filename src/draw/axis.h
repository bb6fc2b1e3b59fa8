/* A range of values, with round numbers to mark along it. */
#pragma once

#include <glib.h>

enum { AXIS_MAX_TICKS = 24 };

typedef struct {
    double value;
    char label[32];
} Tick;

typedef struct {
    double low, high;
    gboolean is_log;
    Tick ticks[AXIS_MAX_TICKS];
    int tick_count;
} Axis;

/* The smallest of 1, 2, 5, 10, 20 and so on, in any decade, that is at least `least`. */
double axis_round_step(double least);

/* Each has at most about `room` ticks. An empty range is widened. A base is 2 or 10. */
Axis axis_linear(double low, double high, int room);
Axis axis_logarithmic(double low, double high, int base, int room);

/* 0 at the low end, and 1 at the high end. */
double axis_fraction(const Axis *axis, double value);
/* The width of the widest tick label. */
double axis_label_width(const Axis *axis, double text_size);
