/* This file is compiled to use no vector register. */
#include "preload/calls/trampoline.h"

#include <stddef.h>

#define QUOTED(text) #text
#define VALUE(macro) QUOTED(macro)

_Static_assert(sizeof(struct crossing) == 128 && offsetof(struct crossing, registers) == 24,
               "the code below knows this layout");

/* Common, so that it lies behind the variables that every process uses, and not between them. */
__attribute__((common)) _Atomic uintptr_t trampoline_returns[THUNK_COUNT];

/*
 * A thunk's frame is empty, but unwinders tell frames apart by their address (the CFA). So the
 * thunk claims one that is 8 bytes too high, and gives the stack pointer a rule of its own. Its
 * return address is found by a DWARF expression: round the address in the thunk down to its start,
 * and follow the offset that the thunk itself uses to reach its entry in `trampoline_returns`.
 */
/* clang-format off */
#if defined(__x86_64__)
#include <cpuid.h>

__asm__(".macro each_register move\n"
        "   \\move %rdi, 24; \\move %rsi, 32; \\move %rdx, 40; \\move %rcx, 48\n"
        "   \\move %r8, 56; \\move %r9, 64; \\move %rax, 72\n"
        ".endm\n"
        ".macro store register, offset\n mov \\register, \\offset(%rsp)\n .endm\n"
        ".macro load register, offset\n mov \\offset(%rsp), \\register\n .endm\n"
        ".macro cross function\n"
        "   push %rbp\n"
        "   .cfi_def_cfa_offset 16\n"
        "   .cfi_offset %rbp, -16\n"
        "   mov %rsp, %rbp\n"
        "   .cfi_def_cfa_register %rbp\n"
        "   sub $112, %rsp\n"
        "   mov %r11, 16(%rsp)\n"
        "   each_register store\n"
        "   mov %rsp, %rdi\n"
        "   call \\function\n"
        "   each_register load\n"
        "   mov 0(%rsp), %r11\n"
        "   mov 8(%rsp), %r10\n"
        "   leave\n"
        "   .cfi_def_cfa %rsp, 8\n"
        "   .cfi_restore %rbp\n"
        ".endm\n"

        ".pushsection .stubs, \"ax\", %progbits\n"
        ".globl trampoline_stubs, trampoline_thunks\n"
        ".hidden trampoline_stubs, trampoline_thunks\n"
        ".balign 16\n"
        "trampoline_stubs:\n"
        ".cfi_startproc\n"
        ".set .Lstub, 0\n"
        ".rept " VALUE(IMPORT_STUB_COUNT) "\n"
        "   endbr64\n"
        "   mov $.Lstub, %r11d\n"
        "   .byte 0xe9; .long trampoline_enter - . - 4\n" /* a jump of fixed size */
        "   .balign 16\n"
        "   .set .Lstub, .Lstub + 1\n"
        ".endr\n"
        "trampoline_enter:\n"
        "   cross crossing_enter\n"
        "   test %r10, %r10\n"
        "   jnz 1f\n"
        "   jmp *%r11\n"
        "1: add $8, %rsp\n"
        "   .cfi_def_cfa_offset 0\n"
        "   notrack jmp *%r10\n"
        ".cfi_endproc\n"

        ".balign 16\n"
        "trampoline_thunks:\n"
        ".cfi_startproc\n"
        /* rsp = CFA - 8 */
        ".cfi_escape 0x16, 7, 2, 0x38, 0x1c\n"
        /* thunk = rip & -16; the return address is at thunk + 10 + *(uint32_t *)(thunk + 6) */
        ".cfi_escape 0x10, 16, 13, 0x80, 0, 0x09, 0xf0, 0x1a, 0x12, 0x23, 6, 0x94, 4, 0x22, 0x23, 10\n"
        ".set .Lthunk, 0\n"
        ".rept " VALUE(THUNK_COUNT) "\n"
        "   call *%r11\n"
        "   lea trampoline_returns + .Lthunk * 8(%rip), %r11\n"
        "   .byte 0xe9; .long trampoline_leave - . - 4\n"
        "   .balign 16\n"
        "   .set .Lthunk, .Lthunk + 1\n"
        ".endr\n"
        "trampoline_leave:\n"
        /* The return address is at r11. */
        "   .cfi_escape 0x10, 16, 2, 0x7b, 0\n"
        "   push (%r11)\n"
        ".cfi_endproc\n"
        ".cfi_startproc\n"
        "   cross crossing_leave\n"
        "   ret\n"
        ".cfi_endproc\n"
        ".popsection\n");
/* clang-format on */

static bool has_xsave;

void trampoline_prepare(void)
{
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    has_xsave = ecx & bit_OSXSAVE;
}

void trampoline_call_out(void (*function)(void *argument), void *argument)
{
    /* The first 16 vector registers in all their widths. Our code never touches the x87's. */
    enum { PARTS = 0x46, SIZE = 1664, HEADER_START = 512, HEADER_END = 576 };
    _Alignas(64) volatile uint64_t area[SIZE / sizeof(uint64_t)];
    for (size_t i = HEADER_START / sizeof(*area); i < HEADER_END / sizeof(*area); i++)
        area[i] = 0;
    if (has_xsave)
        __asm__ volatile("xsave (%0)" : : "r"(area), "a"(PARTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave (%0)" : : "r"(area) : "memory");
    function(argument);
    if (has_xsave)
        __asm__ volatile("xrstor (%0)" : : "r"(area), "a"(PARTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor (%0)" : : "r"(area) : "memory");
}

#else

/* clang-format off */
/* x16 is kept too, since lazy binding needs it. The hints are landing pads for indirect branches. */
__asm__(".macro each_register move\n"
        "   \\move x0, x1, [sp, 24]; \\move x2, x3, [sp, 40]; \\move x4, x5, [sp, 56]\n"
        "   \\move x6, x7, [sp, 72]; \\move x8, x16, [sp, 88]; \\move x29, x30, [sp, 112]\n"
        ".endm\n"
        ".macro cross function\n"
        "   sub sp, sp, 128\n"
        "   .cfi_def_cfa_offset 128\n"
        "   str x17, [sp, 16]\n"
        "   each_register stp\n"
        "   .cfi_offset x29, -16\n"
        "   .cfi_offset x30, -8\n"
        "   add x29, sp, 112\n"
        "   mov x0, sp\n"
        "   bl \\function\n"
        "   each_register ldp\n"
        "   ldp x17, x15, [sp]\n"
        "   add sp, sp, 128\n"
        "   .cfi_def_cfa_offset 0\n"
        "   .cfi_restore x29\n"
        "   .cfi_restore x30\n"
        ".endm\n"

        ".pushsection .stubs, \"ax\", %progbits\n"
        ".globl trampoline_stubs, trampoline_thunks\n"
        ".hidden trampoline_stubs, trampoline_thunks\n"
        ".balign 16\n"
        "trampoline_stubs:\n"
        ".cfi_startproc\n"
        ".set .Lstub, 0\n"
        ".rept " VALUE(IMPORT_STUB_COUNT) "\n"
        "   hint #34\n"
        "   mov w17, #.Lstub\n"
        "   b trampoline_enter\n"
        "   .balign 16\n"
        "   .set .Lstub, .Lstub + 1\n"
        ".endr\n"
        "trampoline_enter:\n"
        "   cross crossing_enter\n"
        "   cbnz x15, 1f\n"
        "   br x17\n"
        /* A thunk's unwinding information needs x30 to point into it from its start. */
        "1: mov x14, x30\n"
        "   .cfi_register x30, x14\n"
        "   mov x30, x15\n"
        "   br x30\n"
        ".cfi_endproc\n"

        ".balign 32\n"
        "trampoline_thunks:\n"
        ".cfi_startproc\n"
        ".cfi_def_cfa_offset 8\n"
        /* sp = CFA - 8 */
        ".cfi_escape 0x16, 31, 2, 0x38, 0x1c\n"
        /*
         * offset = (x30 & 0xffffffffffe0) + 20; the return address is at offset + *(uint32_t *)offset.
         * The mask also drops the code with which a function may have signed x30.
         */
        ".cfi_escape 0x10, 30, 18, 0x8e, 0, 0x0e, 0xe0, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a\n"
        ".cfi_escape 0x23, 20, 0x12, 0x94, 4, 0x22\n"
        ".set .Lthunk, 0\n"
        ".rept " VALUE(THUNK_COUNT) "\n"
        "   hint #36\n"
        "   blr x17\n"
        "   adrp x17, trampoline_returns + .Lthunk * 8\n"
        "   add x17, x17, :lo12:trampoline_returns + .Lthunk * 8\n"
        "   b trampoline_leave\n"
        "   .long trampoline_returns + .Lthunk * 8 - .\n"
        "   .balign 32\n"
        "   .set .Lthunk, .Lthunk + 1\n"
        ".endr\n"
        "trampoline_leave:\n"
        "   ldr x30, [x17]\n"
        ".cfi_endproc\n"
        ".cfi_startproc\n"
        "   cross crossing_leave\n"
        "   ret\n"
        ".cfi_endproc\n"
        ".popsection\n");

#define EACH_VECTOR(move) \
    ".arch_extension fp\n" \
    move " q0, q1, [%0]\n" move " q2, q3, [%0, 32]\n" \
    move " q4, q5, [%0, 64]\n" move " q6, q7, [%0, 96]\n"
/* clang-format on */

void trampoline_prepare(void)
{
}

/* Functions that take or keep other vector registers are marked so, and are never redirected. */
void trampoline_call_out(void (*function)(void *argument), void *argument)
{
    _Alignas(16) char area[8 * 16];
    __asm__ volatile(EACH_VECTOR("stp") : : "r"(area) : "memory");
    function(argument);
    __asm__ volatile(EACH_VECTOR("ldp") : : "r"(area) : "memory");
}

#endif
