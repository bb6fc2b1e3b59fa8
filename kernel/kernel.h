/* The Jupyter kernel. */
#pragma once

/* Serves the connection file named by `-f FILE` until it is told to stop, and returns the exit
 * status. Call it before any thread exists: it takes signals over for the whole process. */
int kernel_main(int argc, char **argv);
