#include "wire/frame_reader.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct PartialFrame {
    PartialFrame *next;
    uint32_t sender;
    FILE *stream; /* writes to `payload` */
    char *payload;
    size_t size;
};

static PartialFrame **find_partial(FrameReader *reader, uint32_t sender)
{
    PartialFrame **link = &reader->partial;
    while (*link != NULL && (*link)->sender != sender)
        link = &(*link)->next;
    return link;
}

static void drop_partial(PartialFrame **link)
{
    PartialFrame *frame = *link;
    *link = frame->next;
    if (frame->stream != NULL)
        (void)fclose(frame->stream);
    free(frame->payload);
    free(frame);
}

static PartialFrame **begin_partial(FrameReader *reader, uint32_t sender)
{
    PartialFrame **link = find_partial(reader, sender);
    /* Its sender was killed part-way, and another thread now has the id. */
    if (*link != NULL)
        drop_partial(link);
    link = find_partial(reader, sender);
    *link = calloc(1, sizeof **link);
    if (*link != NULL) {
        (*link)->sender = sender;
        (*link)->stream = open_memstream(&(*link)->payload, &(*link)->size);
    }
    return link;
}

static void take_piece(FrameReader *reader, const FrameHeader *header, const char *piece)
{
    if (!header->is_continuation && !header->has_more) {
        reader->on_frame(header->type, piece, header->size, reader->data);
        return;
    }
    PartialFrame **link =
        (header->is_continuation ? find_partial : begin_partial)(reader, header->sender);
    PartialFrame *frame = *link;
    if (frame == NULL)
        return;
    bool is_sound = frame->stream != NULL &&
                    fwrite(piece, 1, header->size, frame->stream) == header->size &&
                    fflush(frame->stream) == 0 && frame->size <= FRAME_MAX_PAYLOAD;
    if (is_sound && !header->has_more)
        reader->on_frame(header->type, frame->payload, frame->size, reader->data);
    if (!is_sound || !header->has_more)
        drop_partial(link);
}

/* The length up to the first marker, or to what may be the start of one. */
static size_t output_length(const FrameReader *reader, const char *bytes, size_t size)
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

size_t frame_reader_scan(FrameReader *reader, const char *bytes, size_t size)
{
    for (size_t used = 0;;) {
        size_t length = output_length(reader, bytes + used, size - used);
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
            take_piece(reader, &header, bytes + used + sizeof header);
        used += sizeof header + (is_sane ? header.size : 0);
    }
}

void frame_reader_finish(FrameReader *reader, const char *bytes, size_t size)
{
    if (size > 0 && size < FRAME_MARKER_SIZE)
        reader->on_output(bytes, size, reader->data);
    while (reader->partial != NULL)
        drop_partial(&reader->partial);
}
