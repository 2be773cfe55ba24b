add_library(threadstat_base STATIC arena.c environment.c packer.c sparse.c spelling.c text.c)
