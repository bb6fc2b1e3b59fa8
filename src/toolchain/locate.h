/* Finding the CUDA Toolkit's programs and libraries. */
#pragma once

#include <glib.h>

#include "cell/settings.h"

/* Installs a compiler whose parts match, and nvdisasm. pyproject.toml defines the extra. */
#define PIP_INSTALL_NVCC "pip install \"cucell[nvcc]\""

/* The path of nvcc. `*origin` says where it was found. The error says how to install one. */
char *locate_nvcc(const Settings *settings, char *const *env, const char **origin, GError **error);

/* A program such as ncu or nvdisasm. The error says how to install it. */
char *locate_tool(const char *name, const char *nvcc, char *const *env, GError **error);

/* The shared library libNAME in one of `folders`, even where it has only a versioned name. */
char *locate_library(const char *name, char *const *folders);
