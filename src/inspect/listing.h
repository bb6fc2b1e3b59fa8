/* Shows functions' PTX or SASS beside the source lines that it came from. */
#pragma once

#include "cucell/events.h"
#include "inspect/assembly.h"

/* `language` is "PTX" or "SASS". Of a library's function only the user's own lines are shown. */
void listing_show(const GPtrArray *routines, const char *language, const Places *places,
                  EventSink sink);
