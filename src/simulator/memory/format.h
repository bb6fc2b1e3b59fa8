/* Formats the text of a kernel's printf, whose arguments are packed in device memory. */
#pragma once

#include <stdio.h>

#include "simulator/memory/reader.h"

/* Returns a copy for free(), or NULL if a read failed. It reads no more than `limit` bytes. */
char *format_read_string(DeviceReader *reader, uint64_t address, size_t limit);
/* `address` is that of the arguments. Returns how many it took, or -1 if a read failed. */
int format_print(FILE *out, DeviceReader *reader, const char *format, uint64_t address);
