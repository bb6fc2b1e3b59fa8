/* What the build agrees on with the shim, the library preloaded into compilers and linkers. */
#pragma once

#include <stdint.h>

/* Every tool sees its work folder under one name, so no private path reaches an output or a
 * cache key, and a paused tool moves to another folder by swapping one descriptor. */
#define WORK_FD 100
#define WORK_DIR "/proc/self/fd/100"

/* A file to which the shim appends one NUL-terminated record for each path the tool tries. */
#define TRACE_FD 101
enum { TRACE_FOUND = '+', TRACE_ABSENT = '-', TRACE_CLOCK = '!' };
/* Follows a folder whose whole list of names was read, as gold does to find libraries. */
#define TRACE_LISTING "//."

/* The socket on which a tool serves forks once it has paused. */
#define CONTROL_FD 102

/* Names the file at whose end a CUDA front end pauses. */
#define PAUSE_INPUT_VARIABLE "CUCELL_PAUSE_INPUT"

/* Gives the suffix of the files in its work folder before which a later tool pauses. */
#define PAUSE_BEFORE_VARIABLE "CUCELL_PAUSE_BEFORE"

/* cicc's stub, which the build reads before cicc ends. */
#define STUB_SUFFIX ".stub.c"

/* While GROWING_MARK exists the compiler is still writing the assembly. An assembler that opens it
 * then waits for more at its end, and keeps what it has read in a copy. */
#define HOST_ASSEMBLY "host.s"
#define GROWING_MARK "host.growing"
#define ASSEMBLY_COPY "host.read"

/* A unit's leading directives, and the rest of it. A preprocessor pauses before each. */
#define UNIT_HEAD "unit.head"
#define UNIT_BODY "unit.body"

typedef enum {
    FORK_TO_FINISH,
    FORK_TO_PAUSE_AGAIN, /* and then serve requests on its own socket */
    FORK_TO_STAND_BY,    /* and then carry out one request itself, with no further fork */
} ForkPurpose;

/* Asks a paused tool for a fork. It comes with two descriptors: the fork's work folder, and the
 * socket on which it reports. */
typedef struct {
    int32_t purpose;
    int32_t niceness;
} ForkRequest;

enum { FORK_STARTED = -2, FORK_PAUSED = -1 };

typedef struct {
    int32_t pid;
    int32_t state; /* one of the above, or the exit code */
} ForkReport;
