/* Takes source files to a program, as nvcc would with the same flags. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"
#include "build/progress.h"
#include "cell/settings.h"

/* What is kept between builds. Its calls are safe on any thread. */
typedef struct Builder Builder;
typedef struct Origin Origin;

typedef struct {
    const GPtrArray *sources; /* of Source */
    char *const *flags;
    char *const *include_dirs;
    char *const *architectures; /* such as "sm_90" */
    const char *nvcc;
    const char *cwd;
    char *const *env;
    const Settings *settings;
    gboolean needs_executable;
    gboolean keep_device_code;
    gboolean is_ahead; /* nobody is waiting for it yet */
    Cancel *cancel;
    Progress *progress;
} BuildRequest;

typedef struct {
    int version; /* 13000 for 13.0 */
    GStrv architectures;
    GStrv library_dirs;
    char *include_dir;
    char *host_compiler;
} Toolkit;

typedef struct {
    Folder *folder;
    char *program;        /* NULL when the sources have no main */
    gboolean is_loadable; /* a shared object for the runner, not an executable */
    GStrv libraries;      /* that a runner could load ahead of it; may be NULL */
    GString *log;
    GPtrArray *notes;
    char *command;          /* the plain nvcc command with the same result */
    GPtrArray *device_code; /* the paths of the .ptx and .cubin files, when kept */
    Toolkit toolkit;
    Origin *origin; /* set when the build can serve again */
} Build;

/* `single_use` is the token of a process that runs one cell, and must outlive the builder. With
 * NULL, tools are kept paused for later builds. */
Builder *builder_new(const char *scratch, Cancel *single_use);
void builder_free(Builder *builder);
/* Ends the paused tools, and forgets the last build. */
void builder_release(Builder *builder);

/* Always fills `build`, whose log explains an ERROR_COMPILE. */
gboolean builder_build(Builder *builder, const BuildRequest *request, Build *build, GError **error);
/* Fills only the toolkit, and gets ready for sources with the same headers as the request's. */
gboolean builder_prepare(Builder *builder, const BuildRequest *request, Build *build,
                         GError **error);
/* Takes the build back. The last one is kept, in case its cell runs again unchanged. */
void builder_discard(Builder *builder, Build *build);
