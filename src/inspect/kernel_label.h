/* Short kernel names for tables and headings. */
#pragma once

/* symbol_short(), and if that is long, also without template arguments and inner namespaces. */
char *kernel_label(const char *symbol);
