#include "preload/guard/signal_stack.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/sparse.h"
#include "base/system.h"
#include "preload/guard/stack_switch.h"
#include "preload/guard/state_lock.h"

/* Each takes two of the 65,530 mappings that a process may have, so their number is limited. */
enum { MOST_STACKS = 1024, MAPPED_SIZE = 128 * 1024, WORD_BITS = 64 };
/* The bytes below the stack pointer that a function may be using. */
enum { RED_ZONE = 128 };

static struct sparse stacks; /* each is mapped when it is first needed, and then kept */
static atomic_uint_least64_t in_use[MOST_STACKS / WORD_BITS];
static atomic_bool go_is_loaded;

static THREAD_LOCAL struct {
    char *start; /* NULL if this thread has none */
    size_t index;
} lent;

static bool take_index(size_t *index)
{
    for (size_t word = 0; word < ARRAY_LENGTH(in_use); word++) {
        for (uint64_t seen = in_use[word]; ~seen;) {
            unsigned bit = (unsigned)__builtin_ctzll(~seen);
            if (atomic_compare_exchange_weak(&in_use[word], &seen, seen | UINT64_C(1) << bit)) {
                *index = word * WORD_BITS + bit;
                return true;
            }
        }
    }
    return false;
}

static void give_back_index(size_t index)
{
    in_use[index / WORD_BITS] &= ~(UINT64_C(1) << index % WORD_BITS);
}

static bool address_space_is_limited(void)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &limit);
    return limit.rlim_cur != RLIM_INFINITY;
}

static char *take_stack(size_t *index)
{
    if (!take_index(index))
        return NULL;
    atomic_uintptr_t *stack = sparse_word(&stacks, *index);
    /* Under `ulimit -v`, only the first thread gets one. */
    if (stack && !*stack && (*index == 0 || !address_space_is_limited()))
        *stack = (uintptr_t)pages_map_stack(MAPPED_SIZE);
    if (stack && *stack)
        return (char *)*stack;
    give_back_index(*index);
    return NULL;
}

void signal_stack_lend(void)
{
    /* The thread of a forked child has its stack already. */
    if (lent.start || !(lent.start = take_stack(&lent.index)))
        return;
    stack_t old = {0};
    stack_t ours = {.ss_sp = lent.start, .ss_size = MAPPED_SIZE};
    if (SYSTEM_CALL(SYS_sigaltstack, &ours, &old) == 0 && !(old.ss_flags & SS_DISABLE))
        SYSTEM_CALL(SYS_sigaltstack, &old, NULL);
}

void signal_stack_take_back(void)
{
    if (!lent.start)
        return;
    stack_t old = {0};
    /* This fails while a handler runs on the stack, which then must not go to another thread. */
    if (SYSTEM_CALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &old) < 0)
        return;
    if (!(old.ss_flags & SS_DISABLE) && old.ss_sp != lent.start)
        SYSTEM_CALL(SYS_sigaltstack, &old, NULL);
    lent.start = NULL;
    give_back_index(lent.index);
}

void signal_stack_forget_other_threads(void)
{
    for (size_t word = 0; word < ARRAY_LENGTH(in_use); word++) {
        bool has_own = lent.start && lent.index / WORD_BITS == word;
        uint64_t own = has_own ? UINT64_C(1) << lent.index % WORD_BITS : 0;
        /* Most children change nothing here, and a write would copy the page. */
        if (in_use[word] != own)
            in_use[word] = own;
    }
}

void signal_stack_hide(stack_t *stack)
{
    if (lent.start && stack->ss_sp == lent.start)
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

/*
 * Go finds our stack by a raw system call and uses it in place of one of its own, so its handlers
 * must stay there. It preempts its goroutines with SIGURG, which hardly anything else handles.
 */
void signal_stack_note_handler(int number, int flags)
{
    if (number == SIGURG && (flags & SA_ONSTACK))
        go_is_loaded = true;
}

struct delivery {
    signal_handler *handler;
    int number;
    siginfo_t *info;
    void *context;
    uint64_t mask;
};

static void deliver(void *argument, struct text *unused)
{
    (void)unused;
    const struct delivery *delivery = argument;
    /* Another signal would overwrite this one's frame. The handler's return restores the stack. */
    SYSTEM_CALL(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL);
    signal_mask_set(delivery->mask);
    delivery->handler(delivery->number, delivery->info, delivery->context);
}

static uintptr_t interrupted_stack_pointer(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    return context->uc_mcontext.sp;
#endif
}

static bool is_on_lent_stack(uintptr_t address)
{
    return lent.start && address - (uintptr_t)lent.start < MAPPED_SIZE;
}

void signal_stack_run_handler(signal_handler *handler, int number, siginfo_t *info, void *context)
{
    if (go_is_loaded || !is_on_lent_stack((uintptr_t)context) ||
        is_on_lent_stack(interrupted_stack_pointer(context))) {
        handler(number, info, context);
        return;
    }
    struct delivery delivery = {handler, number, info, context, signal_mask_block()};
    uintptr_t top = (interrupted_stack_pointer(context) - RED_ZONE) & ~(uintptr_t)15;
    call_on_stack(&delivery, NULL, deliver, (char *)top);
}
