# This file runs while the program's arguments and results are still in the vector registers.
set_source_files_properties(calls/crossing.c PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
