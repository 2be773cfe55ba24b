#include "preload/openmp/stubs.h"

#define QUOTED(text) #text
#define VALUE(macro) QUOTED(macro)

/* Each starts with a landing pad, for CPUs that check indirect calls. */
/* clang-format off */
__asm__(".pushsection .stubs, \"ax\", %progbits\n"
        ".globl stubs_start\n"
        ".hidden stubs_start\n"
        ".balign " VALUE(STUB_SIZE) "\n"
        "stubs_start:\n"
        ".cfi_startproc\n"
        ".set .Lnumber, 0\n"
        ".rept " VALUE(STUB_COUNT) "\n"
#if defined(__x86_64__)
        "endbr64\n"
        "mov $.Lnumber, %esi\n"
        "jmp stub_called\n"
#else
        "hint #34\n"
        "mov w1, #.Lnumber\n"
        "b stub_called\n"
#endif
        ".balign " VALUE(STUB_SIZE) "\n"
        ".set .Lnumber, .Lnumber + 1\n"
        ".endr\n"
        ".cfi_endproc\n"
        ".popsection\n");
/* clang-format on */
