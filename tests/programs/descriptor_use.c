/* descriptor_use SCENARIO: treats the descriptor table as its own, between two spells of work. */
#include <dirent.h>
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "stage.h"

enum { TOP = 1200 };

static int open_null(void)
{
    return open("/dev/null", O_RDWR);
}

static void first_numbers(void)
{
    for (int i = 0; i < 5; i++)
        printf("%d\n", open_null());
}

static void lowest_number_while_threads_start(void)
{
    int surprises = 0;
    for (int round = 0; round < 100; round++) {
        pthread_t thread = start_thread(do_nothing, NULL);
        do {
            int fd = open_null();
            surprises += fd != 3;
            close(fd);
        } while (pthread_tryjoin_np(thread, NULL) != 0);
    }
    /* Preemption in the wrong microsecond can still do it. */
    printf("%s\n", surprises <= 3 ? "lowest" : "surprised");
}

static void probing(void)
{
    for (int fd = 3; fd < TOP; fd++)
        CHECK(fcntl(fd, F_GETFD) == -1 && dup(fd) == -1 && dup2(fd, 9) == -1 && errno == EBADF);
}

static void close_loop(void)
{
    for (int fd = 3; fd < TOP; fd++)
        CHECK(close(fd) == -1 && syscall(SYS_close, fd) == -1 && errno == EBADF);
}

static void open_around_ours(void)
{
    CHECK(open_null() == 3 && dup2(3, 1000) == 1000 && dup2(3, TOP - 1) == TOP - 1);
}

static void by_closefrom(void)
{
    void (*close_from)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "closefrom");
    open_around_ours();
    for (int fd = 3; !close_from && fd < TOP; fd++)
        close(fd);
    if (close_from)
        close_from(3);
    probing();
}

static void by_close_range(void)
{
    int (*close_between)(unsigned, unsigned, int) =
        (int (*)(unsigned, unsigned, int))dlsym(RTLD_DEFAULT, "close_range");
    open_around_ours();
    CHECK((close_between ? close_between(3, ~0U, 0) : syscall(436, 3, ~0U, 0)) == 0);
    probing();
    open_around_ours();
    CHECK(syscall(436, 3, TOP, 0) == 0);
    probing();
}

static int open_own_file(void)
{
    int fd = open("mine", O_RDWR | O_CREAT, 0600);
    CHECK(write(fd, "0123456789", 10) == 10 && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static void open_all_numbers(void)
{
    int count = 0;
    while (open_null() >= 0)
        count++;
    printf("%d files, then errno %d\n", count, errno);
}

static void check_file(void)
{
    for (int fd = 3; fd < TOP; fd++)
        CHECK(lseek(fd, 0, SEEK_CUR) == 0);
}

static void dup2_onto_ours(void)
{
    for (int fd = open_own_file(), target = fd + 1; target < TOP; target++)
        CHECK((target % 2 ? dup2(fd, target) : dup3(fd, target, 0)) == target);
    run_worker("after:300");
    check_file();
}

static void dup2_while_threads_start(void)
{
    int fd = open_own_file();
    start_thread(churn_threads, NULL);
    for (int round = 0; round < 20000; round++) {
        int target = round % 2 ? 4 : 1024 + round % 16;
        CHECK(dup2(fd, target) == target && lseek(target, 0, SEEK_CUR) == 0 && close(target) == 0);
    }
}

/* Through libc's own `syscall`, which no hook sees. */
static void taken_by_raw_calls(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    long (*raw)(long, ...) = (long (*)(long, ...))dlsym(libc, "syscall");
    int fd = open_own_file();
    CHECK(raw);
    for (int target = fd + 1; target < TOP; target++)
        CHECK(raw(SYS_dup3, fd, target, 0) == target);
    run_worker("after:300");
    check_file();
}

static void none_survives_exec(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        _exit(execle("/bin/ls", "ls", "/proc/self/fd", NULL, (char *[]){NULL}));
    CHECK(wait_for(child) == 0);
}

static void open_all(void)
{
    open_all_numbers();
    run_worker("after:300");
}

static void open_all_as_streams(void)
{
    int count = 0;
    while (count % 2 ? (void *)fopen("/dev/null", "r") : (void *)opendir("/"))
        count++;
    printf("%d streams\n", count);
}

static void leave_idle_workers(void)
{
    for (int i = 0; i < 20; i++)
        leave_worker("idle:0");
}

static void open_all_as_temporary_files(void)
{
    leave_idle_workers();
    int count = 0;
    for (;; count++) {
        char plain[] = "scratchXXXXXX";
        char suffixed[] = "scratchXXXXXX.txt";
        if ((count % 2 ? mkstemp(plain) : mkostemps(suffixed, 4, O_CLOEXEC)) < 0)
            break;
        CHECK(unlink(count % 2 ? plain : suffixed) == 0);
    }
    printf("%d files, then errno %d\n", count, errno);
}

static void open_all_through_syscall(void)
{
    leave_idle_workers();
    int count = 0;
    while (syscall(SYS_memfd_create, "file", 0) >= 0)
        count++;
    printf("%d files, then errno %d\n", count, errno);
}

/* Returns how many of the `count` descriptors arrived. */
static size_t pass_descriptors(const int sockets[2], size_t count)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(100 * sizeof(int))];
    } control = {.room = ""};
    control.header = (struct cmsghdr){CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = control.header.cmsg_len};
    CHECK(sendmsg(sockets[0], &message, 0) == 1 && recvmsg(sockets[1], &message, 0) == 1);
    return message.msg_controllen ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
}

static void receive_all(size_t at_a_time)
{
    int sockets[2];
    leave_idle_workers();
    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets) == 0);
    for (size_t count = at_a_time; count == at_a_time;) {
        count = pass_descriptors(sockets, at_a_time);
        printf("%zu ", count);
    }
}

static void receive_all_singly(void)
{
    receive_all(1);
}

static void receive_all_in_bulk(void)
{
    receive_all(80);
}

static void libc_opens_near_the_limit(void)
{
    leave_idle_workers();
    for (int i = 0; i < 256 - 3 - 5; i++)
        CHECK(open_null() >= 0);
    CHECK(dlopen("libm.so.6", RTLD_NOW));
}

static void more_threads_than_descriptors(void)
{
    for (int i = 0; i < 200; i++)
        leave_worker("idle:0");
    first_numbers();
}

static void limit_lowered_past_ours(void)
{
    set_limit(RLIMIT_NOFILE, 16);
    open_all_numbers();
}

static void standard_streams_replaced(void)
{
    CHECK(close(0) == 0 && close(1) == 0 && close(2) == 0);
    run_worker("after:300");
    for (int fd = 0; fd < 3; fd++)
        CHECK(open("mine", O_RDWR | O_CREAT, 0600) == fd);
}

/* clang-format off */
static const struct scenario scenarios[] = {
    SCENARIO(first_numbers), SCENARIO(lowest_number_while_threads_start), SCENARIO(probing),
    SCENARIO(close_loop), SCENARIO(by_closefrom), SCENARIO(by_close_range),
    SCENARIO(dup2_onto_ours), SCENARIO(dup2_while_threads_start), SCENARIO(taken_by_raw_calls),
    SCENARIO(none_survives_exec), SCENARIO(open_all), SCENARIO(open_all_as_streams),
    SCENARIO(open_all_as_temporary_files), SCENARIO(open_all_through_syscall),
    SCENARIO(receive_all_singly), SCENARIO(receive_all_in_bulk),
    SCENARIO(libc_opens_near_the_limit), SCENARIO(more_threads_than_descriptors),
    SCENARIO(limit_lowered_past_ours), SCENARIO(standard_streams_replaced)};
/* clang-format on */

int main(int argc, char **argv)
{
    set_stage(argc, argv);
    leave_worker("live:800");
    touch_pages(1000);
    run_scenario(scenarios, ARRAY_LENGTH(scenarios), argc, argv);
    touch_pages(1000);
    name_thread("main:2000");
    return 0;
}
