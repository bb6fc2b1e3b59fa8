/* Splits a program's stdout into its output and its frames. libc only: the node agent uses this
 * too. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "wire/frames.h"

typedef struct {
    char marker[FRAME_MARKER_SIZE];
    void (*on_output)(const char *bytes, size_t size, void *data);
    void (*on_frame)(FrameType type, const char *payload, size_t size, void *data);
    void *data;
} FrameReader;

/* The length up to the first marker, or to what may be the start of one. */
static inline size_t frame_reader_skip(const FrameReader *reader, const char *bytes, size_t size)
{
    const char *end = bytes + size;
    for (const char *at = bytes; (at = memchr(at, reader->marker[0], (size_t)(end - at))) != NULL;
         at++) {
        size_t left = (size_t)(end - at);
        if (memcmp(at, reader->marker, left < FRAME_MARKER_SIZE ? left : FRAME_MARKER_SIZE) == 0)
            return (size_t)(at - bytes);
    }
    return size;
}

/*
 * Calls the callbacks and returns the number of bytes consumed. The rest may be an incomplete
 * frame, so pass it again with more data.
 */
static inline size_t frame_reader_scan(const FrameReader *reader, const char *bytes, size_t size)
{
    for (size_t used = 0;;) {
        size_t length = frame_reader_skip(reader, bytes + used, size - used);
        if (length > 0)
            reader->on_output(bytes + used, length, reader->data);
        used += length;
        FrameHeader header;
        if (size - used < sizeof header)
            return used;
        memcpy(&header, bytes + used, sizeof header);
        bool is_sane = header.size <= FRAME_MAX_PAYLOAD;
        if (is_sane && size - used - sizeof header < header.size)
            return used;
        if (is_sane)
            reader->on_frame(header.type, bytes + used + sizeof header, header.size, reader->data);
        used += sizeof header + (is_sane ? header.size : 0);
    }
}

/* Takes what was left unused when the stream ended. A frame that was cut short is dropped. */
static inline void frame_reader_finish(const FrameReader *reader, const char *bytes, size_t size)
{
    if (size > 0 && size < FRAME_MARKER_SIZE)
        reader->on_output(bytes, size, reader->data);
}
