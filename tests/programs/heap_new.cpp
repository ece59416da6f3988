// Allocates with each of C++'s operators: two blocks each way, of which one stays.
#include <new>
#include <vector>

#include "scenario.h"

constexpr size_t BIG = 16 << 20;

struct Plain {
    char bytes[BIG];
};
struct alignas(256) Aligned {
    char bytes[BIG];
};

static void *volatile sink;

#define WAY(name, allocation, deletion)                                                            \
    extern "C" FRAME void name()                                                                   \
    {                                                                                              \
        auto *first = allocation;                                                                  \
        sink = first;                                                                              \
        sink = allocation;                                                                         \
        deletion first;                                                                            \
    }

WAY(by_new, new Plain, delete)
WAY(by_new_array, new char[BIG], delete[])
WAY(by_nothrow, new (std::nothrow) Plain, delete)
WAY(by_nothrow_array, new (std::nothrow) char[BIG], delete[])
WAY(by_aligned, new Aligned, delete)
WAY(by_aligned_array, new Aligned[1], delete[])
WAY(by_aligned_nothrow, new (std::nothrow) Aligned, delete)

extern "C" FRAME void by_vector()
{
    std::vector<char> dropped;
    static auto *kept = new std::vector<char>;
    dropped.reserve(BIG);
    kept->reserve(BIG);
}

// The throw comes first, so that any state which it left behind would spoil the rest.
static void operators()
{
    static volatile size_t impossible = size_t{1} << 62;
    bool caught = false;
    try {
        sink = new char[impossible];
    } catch (const std::bad_alloc &) {
        caught = true;
    }
    CHECK(caught);
    for (auto way : {by_new, by_new_array, by_nothrow, by_nothrow_array, by_aligned,
                     by_aligned_array, by_aligned_nothrow, by_vector})
        way();
}

int main(int, char **argv)
{
    static const scenario scenarios[] = {{"operators", operators}, {}};
    return run_scenario(scenarios, PYRO_HEAP, argv);
}
