/* Sorts a failed tool's log by what went wrong. Every decision to retry a step in a slower way is
 * made from this. No I/O. */
#pragma once

typedef enum {
    /* The log holds no error message. */
    FAILURE_UNEXPLAINED,
    /* The tool itself broke, or ran out of memory or disk. */
    FAILURE_OF_TOOL,
    /* One of cucell's shortcuts may be the cause: an emptied inline function, linking as a shared
     * object, or leaving out the device link. */
    FAILURE_OF_SHORTCUT,
    /* An error at a line of a source file. */
    FAILURE_AT_LINE,
    /* The linker found no definition of a symbol, or several. */
    FAILURE_OF_SYMBOLS,
    /* Any other error, such as an unknown flag or a kernel that ptxas refuses. */
    FAILURE_REFUSED,
} Failure;

Failure failure_classify(const char *log);
