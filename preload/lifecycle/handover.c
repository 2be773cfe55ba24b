#include "preload/lifecycle/handover.h"

#include <unistd.h>

#include "base/environment.h"
#include "preload/state/accounts.h"
#include "preload/state/process.h"
#include "preload/state/thread.h"

static void pack_handover(struct handover *handover, struct packer *packer)
{
    PACK(packer, handover->owner.pid);
    PACK(packer, handover->owner.birth_ns);
    PACK(packer, handover->image);
    PACK(packer, handover->first);
    for (size_t column = 0; column < OS_COLUMN_COUNT; column++)
        PACK(packer, handover->used.of[column]);
    PACK(packer, handover->run_queue.ns);
    PACK(packer, handover->run_queue.off_core_ns);
}

void handover_add_entry(struct text *entry)
{
    struct handover next = process.self;
    next.image += process.measured;
    next.used = accounts_kernel_total();
    next.run_queue = this_thread ? this_thread->counters->run_queue : (struct run_queue){0};
    text_add(entry, PROCESS_VARIABLE "=");
    pack_handover(&next, &(struct packer){.output = entry});
}

void handover_take(void)
{
    struct handover earlier = {0};
    struct packer packer = {.input = environment_get(environ, PROCESS_VARIABLE)};
    if (packer.input)
        pack_handover(&earlier, &packer);
    /* An unmeasured program in between passes the variable on to its children. */
    if (!packer.failed && earlier.owner.pid == process.self.owner.pid)
        process.self = earlier;
}
