/* How printf and assert reach the memory of the thread that calls them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads at a generic address, as the calling GPU thread. False after it has recorded a fault. */
typedef struct DeviceReader {
    bool (*read)(struct DeviceReader *reader, uint64_t address, void *bytes, size_t size);
} DeviceReader;
