#include "preload/regions/coarse.h"

#include <sys/auxv.h>

#include "base/loaded.h"

#if defined(__x86_64__)
#define VDSO_PREFIX "__vdso_"
#else
#define VDSO_PREFIX "__kernel_"
#endif

_Atomic(clock_function *) coarse_reader;
static _Atomic uint64_t tick_ns;

/* NULL without a vDSO, as under Valgrind. */
static clock_function *find_in_vdso(const char *name)
{
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);
    struct loaded vdso = loaded_from_segments(&(struct dl_phdr_info){
        .dlpi_addr = (uintptr_t)header - (segments->p_vaddr - segments->p_offset),
        .dlpi_phdr = segments,
        .dlpi_phnum = header->e_phnum});
    return loaded_function(&vdso, name);
}

void coarse_prepare(void)
{
    if (coarse_reader)
        return;
    clock_function *reader = find_in_vdso(VDSO_PREFIX "clock_gettime");
    clock_function *get_resolution = find_in_vdso(VDSO_PREFIX "clock_getres");
    struct timespec tick = timespec_from_ns(10 * NS_PER_MS); /* the longest that kernels have */
    if (get_resolution)
        get_resolution(CLOCK_MONOTONIC_COARSE, &tick);
    tick_ns = timespec_ns(&tick);
    coarse_reader = reader ? reader : clock_gettime;
}

uint64_t coarse_tick_ns(void)
{
    return tick_ns;
}
