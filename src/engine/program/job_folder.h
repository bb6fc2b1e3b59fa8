/* The files of a job that a launcher may run on another node, in a folder that both nodes see. */
#pragma once

#include "engine/state/state.h"
#include "run/run.h"
#include "wire/node_agent.h"

typedef struct {
    char *const *launcher;
    Folder *folder;
    const char *cwd;
    char *agent;
    GStrv env;
    AgentOrder order;
} JobFolder;

gboolean job_folder_open(JobFolder *job, const Execution *execution, char *const *launcher,
                         GError **error);
void job_folder_clear(JobFolder *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobFolder, job_folder_clear)

/* Each copies a file in, and returns its new path. */
char *job_folder_add(const JobFolder *job, const char *path, GError **error);
char *job_folder_add_helper(const JobFolder *job, const char *name, GError **error);

/* The launcher's command that runs `argv`. */
GStrv job_folder_command(const JobFolder *job, char *const *argv, GError **error);
void job_folder_adjust(const JobFolder *job, RunSpec *spec);
