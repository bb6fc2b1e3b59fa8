/* `cucell run`. */
#pragma once

int run_main(int argc, char **argv);
