#include "base/clock.h"

#include <sys/auxv.h>

#include "base/loaded.h"
#include "base/system_call.h"

#if defined(__x86_64__)
#define VDSO_PREFIX "__vdso_"
#else
#define VDSO_PREFIX "__kernel_"
#endif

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

static int read_by_system_call(clockid_t clock, struct timespec *time)
{
    return (int)SYSTEM_CALL(SYS_clock_gettime, clock, time);
}

static int choose_reader_and_read(clockid_t clock, struct timespec *time)
{
    clock_function *reader = find_in_vdso(VDSO_PREFIX "clock_gettime");
    if (!reader)
        reader = read_by_system_call;
    clock_reader = reader;
    return reader(clock, time);
}

_Atomic(clock_function *) clock_reader = choose_reader_and_read;

uint64_t clock_tick_ns(void)
{
    static _Atomic uint64_t tick_ns;
    if (!tick_ns) {
        struct timespec tick = timespec_from_ns(10 * NS_PER_MS); /* the longest that kernels have */
        clock_function *get_resolution = find_in_vdso(VDSO_PREFIX "clock_getres");
        if (get_resolution)
            get_resolution(CLOCK_MONOTONIC_COARSE, &tick);
        tick_ns = timespec_ns(&tick);
    }
    return tick_ns;
}
