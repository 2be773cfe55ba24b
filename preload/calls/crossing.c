/*
 * What happens as a redirected call begins and ends. The program's vector registers are live, so
 * this file is compiled to use none, and reaches other files only through `trampoline_call_out`.
 *
 * The list of open calls only serves the counts. If the program leaves a call in a way that we do
 * not see, the list is put right by the stack pointer at the next crossing.
 */
#include <setjmp.h>

#include "base/hash.h"
#include "preload/calls/feature.h"
#include "preload/calls/redirect.h"
#include "preload/state/warnings.h"

/* The import that this thread last passed to the loader, until it has its slot back. */
static THREAD_LOCAL struct import *being_bound;
/* The stack pointer of the caller of a dlopen whose return we will see. */
static THREAD_LOCAL uintptr_t dlopen_stack;

static void warn(void *message)
{
    static _Atomic(void *) latest;
    if (process.sandboxed || atomic_exchange(&latest, message) == message)
        return;
    struct lock_scope scope;
    state_lock_shared(&scope);
    warnings_note(message);
    state_unlock(&scope);
}

/* Returns 0 if there is none left. */
static uintptr_t find_thunk(uintptr_t return_address)
{
    enum { MOST_TRIES = 128 };
    uint64_t hash = hash_word(return_address);
    for (uint64_t try = 0; try < MOST_TRIES; try++) {
        size_t index = (hash + try) % THUNK_COUNT;
        uintptr_t owner = atomic_load_explicit(&trampoline_returns[index], memory_order_relaxed);
        if (!owner)
            atomic_compare_exchange_strong(&trampoline_returns[index], &owner, return_address);
        if (!owner || owner == return_address)
            return (uintptr_t)trampoline_thunks + index * THUNK_SIZE;
    }
    trampoline_call_out(warn, (void *)"calls from over 16000 different places are not all counted");
    return 0;
}

static void take_slot_back(void)
{
    struct import *import = being_bound;
    void *stub = trampoline_stub((unsigned)(import - imports));
    void *bound = __atomic_load_n(import->lazy_slot, __ATOMIC_RELAXED);
    being_bound = NULL;
    if (bound == stub)
        return;
    import->target = bound;
    import->is_unbound = false;
    __atomic_store_n(import->lazy_slot, stub, __ATOMIC_RELEASE);
}

static void enter_view_slowly(void *entered)
{
    /* What libc calls on our behalf is not the program's. */
    *(bool *)entered = state_lock_held() == LOCK_NOT_HELD && view_enter() == THREADSTAT_OK;
}

ALWAYS_INLINE bool enter_view(void)
{
    if (__builtin_expect(this_view && view_enter_quickly(this_view), true))
        return true;
    bool entered = false;
    if (this_thread && !(this_view && this_view->busy))
        trampoline_call_out(enter_view_slowly, &entered);
    return entered;
}

struct meter_edge {
    struct meter *meter;
    uint64_t now;
};

static void start_slowly(void *argument)
{
    struct meter_edge *edge = argument;
    edge->now = meter_start_slowly(edge->meter, edge->now);
}

static void stop_slowly(void *argument)
{
    struct meter_edge *edge = argument;
    edge->now = meter_stop_slowly(edge->meter, edge->now);
}

ALWAYS_INLINE void close_mpi_call(struct calls_thread *thread, struct function_calls *calls,
                                  uint64_t now)
{
    uint64_t start = owned_get(&thread->mpi_start);
    owned_set(&thread->mpi_start, 0);
    thread->mpi_end = now;
    if (process.warming_up || (thread->view->paused && start == now))
        return;
    uint64_t ticks = calls_mpi_ticks(thread->view, start, now);
    owned_add(&calls->mpi_calls, 1);
    owned_add(&calls->mpi_ticks, ticks);
    owned_add(&thread->mpi_ticks, ticks);
}

/* Closes the calls made at `stack` or deeper. Those below `unseen` had ended some time before. */
ALWAYS_INLINE void close_calls(struct calls_thread *thread, uintptr_t stack, uintptr_t unseen)
{
    while (thread->depth && thread->open[thread->depth - 1].stack <= stack) {
        const struct open_call *call = &thread->open[--thread->depth];
        uint64_t now = view_ticks(thread->view);
        if (call->is_mpi)
            close_mpi_call(thread, call->calls, now);
        if (call->is_metered && !meter_stop_quickly(call->calls->meter, now))
            trampoline_call_out(stop_slowly, &(struct meter_edge){call->calls->meter, now});
        if (call->stack < unseen)
            call->calls->unclosed = true;
    }
}

struct addition {
    const struct function *function;
    struct function_calls *calls;
};

static void add_slowly(void *argument)
{
    struct addition *addition = argument;
    addition->calls = calls_add(addition->function);
}

ALWAYS_INLINE struct function_calls *find_calls(const struct function *function)
{
    struct addition addition = {function,
                                this_calls_thread ? calls_find(this_calls_thread, function) : NULL};
    if (__builtin_expect(!addition.calls || (function->is_region && !addition.calls->meter), false))
        trampoline_call_out(add_slowly, &addition);
    return addition.calls;
}

ALWAYS_INLINE void open_call(struct crossing *crossing, const struct function *function)
{
    struct function_calls *calls = find_calls(function);
    if (!calls)
        return;
    struct calls_thread *thread = this_calls_thread;
    uintptr_t stack = (uintptr_t)(crossing + 1);
    /* A function that ends by jumping to this one will return through its own thunk. */
    bool is_tail_call = trampoline_is_thunk(crossing->return_address);
    close_calls(thread, stack - is_tail_call, UINTPTR_MAX);

    /* A call within another of MPI's, or of the same function, is part of that one. */
    struct open_call call = {stack, calls, function->is_mpi && !owned_get(&thread->mpi_start),
                             calls->meter && !owned_get(&calls->meter->totals.start)};
    if (!call.is_mpi && !call.is_metered)
        return;
    if (thread->depth == MOST_OPEN_CALLS) {
        trampoline_call_out(warn, (void *)"calls within 64 other functions are not counted");
        return;
    }
    if (!is_tail_call && !(crossing->thunk = find_thunk(crossing->return_address)))
        return;
    thread->open[thread->depth++] = call;
    struct meter_edge edge = {calls->meter, view_ticks(thread->view)};
    if (call.is_metered && !meter_start_quickly(edge.meter, edge.now))
        trampoline_call_out(start_slowly, &edge);
    if (call.is_mpi) {
        atomic_store_explicit(&thread->open_mpi, calls, memory_order_relaxed);
        /* A rank that polls would otherwise seem to compute for our time between its calls. */
        bool follows_at_once =
            thread->mpi_end && edge.now - thread->mpi_end <= thread->own_gap_ticks;
        owned_set(&thread->mpi_start, follows_at_once ? thread->mpi_end : edge.now);
    }
}

/* glibc hides the stack pointer in a jmp_buf with a secret, which one of our own gives away. */
__attribute__((noinline)) static void find_jump_target(void *argument)
{
    uintptr_t *buffer_then_stack = argument;
    jmp_buf own;
    uintptr_t own_stack = 0;
    _setjmp(own);
    const struct __jmp_buf_tag *target = (const void *)*buffer_then_stack;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, %0" : "=r"(own_stack));
    uintptr_t difference = (uintptr_t)(own->__jmpbuf[6] ^ target->__jmpbuf[6]);
    difference = difference >> 17 | difference << 47;
#else
    __asm__ volatile("mov %0, sp" : "=r"(own_stack));
    uintptr_t difference = own->__jmpbuf[13] ^ target->__jmpbuf[13];
#endif
    *buffer_then_stack = own_stack ^ difference;
}

static void before_dlopen(void *argument)
{
    struct crossing *crossing = argument;
    if (!redirect_before_dlopen((const char *)crossing->registers[0], (int)crossing->registers[1]))
        return;
    dlopen_stack = (uintptr_t)(crossing + 1);
    if (!trampoline_is_thunk(crossing->return_address))
        crossing->thunk = find_thunk(crossing->return_address);
}

static void after_dlopen(void *unused)
{
    (void)unused;
    redirect_after_dlopen();
}

static void catch_up(void *unused)
{
    (void)unused;
    redirect_catch_up();
}

__attribute__((noinline)) static void watch(struct crossing *crossing, enum import_kind kind)
{
    if (kind == IMPORT_DLOPEN || kind == IMPORT_DLSYM) {
        trampoline_call_out(kind == IMPORT_DLOPEN ? before_dlopen : catch_up, crossing);
        return;
    }
    struct calls_thread *thread = this_calls_thread;
    if (!thread || !thread->depth || !enter_view())
        return;
    /* The program goes on in the frame that catches, or that called setjmp. */
    uintptr_t stack = (uintptr_t)(crossing + 1);
    if (kind == IMPORT_LONGJMP) {
        stack = crossing->registers[0];
        trampoline_call_out(find_jump_target, &stack);
    }
    close_calls(thread, stack, 0);
    view_leave(thread->view);
}

void crossing_enter(struct crossing *crossing)
{
    struct import *import = &imports[crossing->number];
    if (__builtin_expect(being_bound != NULL, false))
        take_slot_back();
    crossing->thunk = 0;
    if (import->kind != IMPORT_COUNTED) {
        watch(crossing, import->kind);
    } else if (enter_view()) {
        open_call(crossing, import->function);
        view_leave(this_view);
    }
    /* Asked first: once it is false, the target is the function itself. */
    if (__builtin_expect(import->is_unbound, false)) {
        being_bound = import;
        if (!crossing->thunk && !trampoline_is_thunk(crossing->return_address))
            crossing->thunk = find_thunk(crossing->return_address);
    }
    crossing->target = (uintptr_t)import->target;
}

void crossing_leave(const struct crossing *crossing)
{
    struct calls_thread *thread = this_calls_thread;
    if (thread && enter_view()) {
        uintptr_t stack = (uintptr_t)(crossing + 1);
        close_calls(thread, stack, stack);
        view_leave(thread->view);
    }
    if (__builtin_expect(being_bound != NULL, false))
        take_slot_back();
    if (__builtin_expect(dlopen_stack == (uintptr_t)(crossing + 1), false)) {
        dlopen_stack = 0;
        trampoline_call_out(after_dlopen, NULL);
    }
}
