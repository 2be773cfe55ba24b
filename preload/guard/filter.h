/* Asking a seccomp filter what it would do, without making the call. */
#ifndef THREADSTAT_FILTER_H
#define THREADSTAT_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>

enum verdict {
    VERDICT_ALLOWS,
    VERDICT_REFUSES, /* with an errno */
    VERDICT_HARMS,   /* kills, raises SIGSYS, asks a supervisor, or makes no sense */
};

enum verdict filter_judge(const struct sock_fprog *filter, const struct seccomp_data *call);

#endif
