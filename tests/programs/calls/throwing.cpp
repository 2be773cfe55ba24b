// Throws through library.c, to the frame that made the call and to one further out.
#include <stdexcept>
#include <unistd.h>

#include "tests/programs/calls/library.h"

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

static void fail()
{
    throw std::runtime_error("failed");
}

__attribute__((noinline)) static void call_under_guard()
{
    Guard guard;
    lib_call(fail);
}

int main()
{
    int caught = 0;
    for (int round = 0; round < 100; round++) {
        try {
            round % 2 ? lib_call(fail) : call_under_guard();
        } catch (const std::runtime_error &) {
            caught++;
        }
        usleep(2000);
    }
    return caught != 100 || destroyed != 50;
}
