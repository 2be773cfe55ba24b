add_library(threadstat_base STATIC arena.c environment.c spelling.c text.c)
