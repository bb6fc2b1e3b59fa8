/* `cucell install` and `cucell uninstall`, which manage Jupyter kernelspecs. */
#pragma once

/* argv[0] is the subcommand. Each prints what it did, and returns the exit status. */
int install_main(int argc, char **argv);
int uninstall_main(int argc, char **argv);
