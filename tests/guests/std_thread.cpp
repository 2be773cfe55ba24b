// A std::thread that does half of its work in the destructor of a thread_local object.
#include <thread>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch(size_t pages)
{
    size_t size = pages * getpagesize();
    void *memory = mmap(nullptr, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += getpagesize())
        static_cast<volatile char *>(memory)[at] = 1;
}

struct Farewell {
    ~Farewell()
    {
        touch(400);
    }
};

int main()
{
    std::thread([] {
        thread_local Farewell farewell;
        pthread_setname_np(pthread_self(), "seen:800");
        touch(400);
    }).join();
}
