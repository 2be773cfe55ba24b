/*
 * hot STEP...: spends known amounts of work in known functions. It is also its own plugin, in which
 * -DPLUGIN=name gives the one function that name.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/programs/work.h"

#define SPIN_FOR_MS(ms)                                                                 \
    for (int64_t end = thread_cpu_ns() + (int64_t)(ms)*1000000; thread_cpu_ns() < end;) \
    run_instructions(2000000)

#ifdef PLUGIN
void PLUGIN(void);
__attribute__((flatten)) void PLUGIN(void)
{
    SPIN_FOR_MS(100);
}
#else

__attribute__((noinline, flatten)) void exported(void);
void exported(void)
{
    SPIN_FOR_MS(100);
}

__attribute__((noinline, flatten)) static void major(void)
{
    SPIN_FOR_MS(300);
}

__attribute__((noinline, flatten)) static void *in_thread(void *unused)
{
    name_thread("worker");
    SPIN_FOR_MS(200);
    return unused;
}

__attribute__((noinline, flatten)) static void faulting(size_t pages)
{
    touch_pages(pages);
}

static void in_kernel(void)
{
    static char buffer[1 << 20];
    int source = open("/dev/urandom", O_RDONLY);
    for (int64_t end = thread_cpu_ns() + 200000000; thread_cpu_ns() < end;)
        CHECK(read(source, buffer, sizeof(buffer)) > 0);
}

/* The plugin `./NAME.so` has the function NAME. The next one is likely to get the same address. */
static void in_plugin(const char *name)
{
    char path[64];
    snprintf(path, sizeof(path), "./%s.so", name);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, name))();
    CHECK(dlclose(plugin) == 0);
}

/* With a name, it writes the map only afterwards, as a JVM does. */
static void in_generated_code(const char *name)
{
#if defined(__x86_64__)
    static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    static const uint32_t count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, count_down, sizeof(count_down));
    __builtin___clear_cache(code, code + sizeof(count_down));
    for (int64_t end = thread_cpu_ns() + 200000000; thread_cpu_ns() < end;)
        ((void (*)(long))(void *)code)(1000000);
    if (!name[0])
        return;
    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    CHECK(map && puts(path) >= 0);
    fprintf(map, "%lx 20 replaced\n%lx 20 %s\n", (uintptr_t)code, (uintptr_t)code, name);
    CHECK(fclose(map) == 0);
}

static void take_step(char **step)
{
    if (strcmp(*step, "mix") == 0) {
        pthread_t thread = start_thread(in_thread, NULL);
        major();
        exported();
        join_thread(thread);
    } else if (strcmp(*step, "for_good") == 0) {
        CHECK(puts("running") >= 0 && fflush(stdout) == 0);
        for (alarm(60);;)
            major();
    } else if (strcmp(*step, "kernel") == 0) {
        in_kernel();
    } else if (strcmp(*step, "faults") == 0) {
        faulting(50000);
    } else if (strcmp(*step, "fork") == 0) {
        if (fork())
            exit(wait(NULL) < 0);
    } else if (strcmp(*step, "exec") == 0) {
        CHECK(execv(step[1], step + 1) == 0);
    } else if (strncmp(*step, "jit=", 4) == 0) {
        in_generated_code(*step + 4);
    } else {
        in_plugin(*step);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        take_step(argv + i);
    return 0;
}
#endif
