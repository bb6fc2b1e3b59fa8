/* What a build is asked for, and what it gives back. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"
#include "cell/settings.h"
#include "compile/steps/product.h"
#include "compile/tools/step_log.h"

typedef struct BuildInputs BuildInputs;

typedef struct {
    const GPtrArray *sources; /* of Source */
    char *const *flags;
    char *const *include_dirs;
    char *const *architectures; /* such as "sm_90" */
    const char *nvcc;
    const char *cwd;
    char *const *env;
    const Settings *settings;
    Product wanted; /* a loadable program where that is possible, or always an executable */
    gboolean keep_device_code;
    gboolean is_ahead; /* nobody is waiting for it yet */
    Cancel *cancel;
    StepLog *step_log;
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
    Product product;
    char *program;   /* its path; NULL for PRODUCT_DEVICE_CODE */
    GStrv libraries; /* that a runner could load ahead of it; may be NULL */
    GString *log;
    GPtrArray *notes;
    char *command;          /* the plain nvcc command with the same result */
    GPtrArray *device_code; /* the paths of the .ptx and .cubin files, when kept */
    Toolkit toolkit;
    BuildInputs *inputs; /* set when the build can be reused for an unchanged cell */
} Build;
