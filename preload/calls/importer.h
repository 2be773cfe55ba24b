/*
 * Leading one module's imports to the trampoline: those that are to be counted or watched. Call
 * under the state lock, and inside dl_iterate_phdr.
 */
#ifndef THREADSTAT_IMPORTER_H
#define THREADSTAT_IMPORTER_H

#include "base/loaded.h"

struct import_rules {
    size_t global_count; /* see `binding_foresee` */
    bool has_mpi;        /* some module defines it, so names like MPI's are MPI's */
};

/* May be repeated. Returns whether it has redirected an import of MPI_Init. */
bool importer_redirect(const struct dl_phdr_info *segments, struct import_rules rules);

/* Whether the loader has yet to relocate the module. */
bool importer_awaits_loader(const struct dl_phdr_info *segments,
                            const struct dl_phdr_info *program);

#endif
