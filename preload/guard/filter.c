#include "preload/guard/filter.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The registers of classic BPF. */
struct machine {
    uint32_t a;
    uint32_t x;
    uint32_t memory[BPF_MEMWORDS];
};

static uint32_t load(const struct machine *machine, struct sock_filter step,
                     const struct seccomp_data *call)
{
    uint32_t word = 0;
    switch (BPF_MODE(step.code)) {
    case BPF_ABS:
        if (step.k <= sizeof(*call) - sizeof(word))
            memcpy(&word, (const char *)call + step.k, sizeof(word));
        return word;
    case BPF_MEM:
        return machine->memory[step.k % BPF_MEMWORDS];
    case BPF_LEN:
        return sizeof(*call);
    default:
        return step.k;
    }
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t operand)
{
    switch (operation) {
    case BPF_ADD:
        return a + operand;
    case BPF_SUB:
        return a - operand;
    case BPF_MUL:
        return a * operand;
    case BPF_DIV:
        return operand ? a / operand : 0;
    case BPF_OR:
        return a | operand;
    case BPF_AND:
        return a & operand;
    case BPF_XOR:
        return a ^ operand;
    case BPF_LSH:
        return a << operand % 32;
    case BPF_RSH:
        return a >> operand % 32;
    default:
        return -a;
    }
}

static uint32_t jump_length(struct sock_filter step, uint32_t a, uint32_t operand)
{
    unsigned test = BPF_OP(step.code);
    bool holds = test == BPF_JEQ   ? a == operand
                 : test == BPF_JGT ? a > operand
                 : test == BPF_JGE ? a >= operand
                                   : a & operand;
    return test == BPF_JA ? step.k : holds ? step.jt : step.jf;
}

static enum verdict verdict_of(uint32_t result)
{
    uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return VERDICT_ALLOWS;
    /* With an errno of 0 the call seems to succeed, and we would take 0 for a descriptor. */
    return action == SECCOMP_RET_ERRNO && (result & SECCOMP_RET_DATA) ? VERDICT_REFUSES
                                                                      : VERDICT_HARMS;
}

enum verdict filter_judge(const struct sock_fprog *filter, const struct seccomp_data *call)
{
    struct machine machine = {0};
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            machine.a = load(&machine, step, call);
            break;
        case BPF_LDX:
            machine.x = load(&machine, step, call);
            break;
        case BPF_ST:
            machine.memory[step.k % BPF_MEMWORDS] = machine.a;
            break;
        case BPF_STX:
            machine.memory[step.k % BPF_MEMWORDS] = machine.x;
            break;
        case BPF_ALU:
            machine.a = calculate(BPF_OP(step.code), machine.a, operand);
            break;
        case BPF_JMP:
            at += jump_length(step, machine.a, operand);
            break;
        case BPF_RET:
            return verdict_of(BPF_RVAL(step.code) == BPF_A ? machine.a : step.k);
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return VERDICT_HARMS;
}
