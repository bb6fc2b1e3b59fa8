/* Why a call to one of CUDA's libraries, or to the driver API, failed. */
#pragma once

#include <glib.h>

#include "wire/journal.h"

/* Such as "cudaErrorInvalidValue" or "CURAND_STATUS_TYPE_ERROR". */
char *incident_error_name(const Incident *incident);
/* Whether this is how the library says that it found no GPU to use. */
gboolean library_could_not_start(const Incident *incident);
void explain_library_call(GString *report, const Incident *incident);
