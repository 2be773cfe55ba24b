#include "config/columns.h"

#include "base/spelling.h"

const struct os_column_info os_columns[OS_COLUMN_LIMIT] = {
    [OS_WALL_NS] = {"wall_ns", "wall", "Real time from the thread's start to its end"},
    [OS_CPU_NS] = {"cpu_ns", "cpu", "Time on a core"},
    [OS_USER_NS] = {"user_ns", "user", "CPU time in the program"},
    [OS_SYSTEM_NS] = {"system_ns", "system", "CPU time in the kernel"},
    [OS_RUN_QUEUE_NS] = {"run_queue_ns", "queued", "Time spent waiting for a core"},
    [OS_MINOR_FAULTS] = {"minor_faults", "faults", "Page faults served from memory"},
    [OS_MAJOR_FAULTS] = {"major_faults", "major", "Page faults that waited for storage"},
    [OS_VOLUNTARY_SWITCHES] = {"voluntary_switches", "sleeps", "Times that the thread blocked"},
    [OS_INVOLUNTARY_SWITCHES] = {"involuntary_switches", "preempts",
                                 "Times that the thread was taken off its core"},
    [OS_READ_BYTES] = {"read_bytes", "read", "Bytes that `read` and its kin returned"},
    [OS_WRITTEN_BYTES] = {"written_bytes", "written", "Bytes that `write` and its kin took"},
    [OS_DISK_READ_BYTES] = {"disk_read_bytes", "disk read", "Bytes fetched from storage"},
    [OS_DISK_WRITTEN_BYTES] = {"disk_written_bytes", "disk written", "Bytes bound for storage"},
    [OS_BLOCKED_NS] = {"blocked_ns", "blocked", "Time neither on a core nor waiting for one"},
    [OS_WAIT_MUTEX_NS] = {"wait_mutex_ns", "mutex", "Time blocked on a lock that another held"},
    [OS_WAIT_CONDITION_NS] = {"wait_condition_ns", "condition",
                              "Time blocked on a condition, a semaphore or a join"},
    [OS_WAIT_SOCKET_NS] = {"wait_socket_ns", "socket", "Time blocked on a socket"},
    [OS_WAIT_PIPE_NS] = {"wait_pipe_ns", "pipe", "Time blocked on a pipe"},
    [OS_WAIT_POLL_NS] = {"wait_poll_ns", "poll", "Time blocked in poll, select or epoll"},
    [OS_WAIT_DISK_NS] = {"wait_disk_ns", "disk", "Time blocked on storage, page faults included"},
    [OS_WAIT_SLEEP_NS] = {"wait_sleep_ns", "sleep", "Time asleep until a timer or a signal"},
    [OS_WAIT_CHILD_NS] = {"wait_child_ns", "child", "Time blocked on a child process"},
    [OS_WAIT_OTHER_NS] = {"wait_other_ns", "other", "Time blocked for another or unknown reason"},
    [OS_MPI_NS] = {"mpi_ns", "mpi", "Real time in MPI calls"},
    [OS_OMP_SERIAL_NS] = {"omp_serial_ns", "serial",
                          "Real time that a team's leader spent outside parallel regions"},
    [OS_OMP_SPIN_NS] = {"omp_spin_ns", "spun",
                        "CPU time that an OpenMP worker used between parallel regions"},
    [OS_PEAK_RSS_BYTES] = {"peak_rss_bytes", "peak memory",
                           "The most memory that the process had resident"},
};

static int find_between(int first, int limit, const char *name)
{
    for (int column = first; column < limit; column++) {
        if (spelling_same(name, os_columns[column].name))
            return column;
    }
    return -1;
}

int os_column_find(const char *name)
{
    return find_between(0, OS_COLUMN_COUNT, name);
}

int os_column_find_optional(const char *name)
{
    return find_between(OS_COLUMN_COUNT, OS_COLUMN_LIMIT, name);
}
