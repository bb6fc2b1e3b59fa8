/* The interface between pictures.c and the code that draws each kind of display. */
#pragma once

#include "cucell/events.h"
#include "draw/reader.h"
#include "wire/display.h"

typedef struct {
    PictureHeader header;
    Reader body;
    EventSink sink; /* gives the first display its id */
} Picture;

/* False, with nothing shown, when the payload is damaged. */
typedef gboolean (*ShowPicture)(Picture *picture);

gboolean picture_show_image(Picture *picture);
gboolean picture_show_file(Picture *picture);
gboolean picture_show_heatmap(Picture *picture);
gboolean picture_show_plot(Picture *picture);

/* The number of values sent. 0 if the header's sizes are inconsistent or exceed these limits. */
gsize picture_area(const Picture *picture, int max_rows, int max_columns);
