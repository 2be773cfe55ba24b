add_library(threadstat_base STATIC arena.c environment.c loaded.c packer.c sparse.c
  spelling.c text.c)
