/* --profile on the CPU: the simulator's exact counts for each line of source. */
#pragma once

#include "cucell/events.h"
#include "explain/places.h"

typedef struct LineProfile LineProfile;

/* `places` must outlive the profile. */
LineProfile *line_profile_new(const Places *places);
void line_profile_free(LineProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineProfile, line_profile_free)

/* Takes in one FRAME_PROFILE payload, which may be any bytes at any alignment. */
void line_profile_add(LineProfile *profile, const void *payload, gsize size);
void line_profile_show(const LineProfile *profile, EventSink sink);
