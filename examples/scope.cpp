// Profiles the CPU and the heap for one block, with a tag on each phase of the work.
//
//     c++ -O2 -g scope.cpp $(pkg-config --cflags --libs pyrometer) && ./a.out
//
// It writes words.cpu.pb.gz and words.heap.pb.gz.
#include <pyrometer.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace words
{

std::vector<std::string> invent(unsigned count)
{
    PYRO_TAG_SCOPE("phase", "invent");
    std::vector<std::string> list;
    for (unsigned i = 0; i < count; i++)
        list.push_back("a word numbered " + std::to_string(i * 2654435761U));
    return list;
}

void sort(std::vector<std::string> &list)
{
    PYRO_TAG_SCOPE("phase", "sort");
    std::sort(list.begin(), list.end());
}

} // namespace words

int main()
{
    pyro_error *error;
    {
        PYRO_PROFILE_SCOPE("words.pb.gz", &error, .hz = 1000, .kinds = PYRO_CPU | PYRO_HEAP);
        std::vector<std::string> list = words::invent(500000);
        words::sort(list);
        std::puts(list.back().c_str());
    }
    if (!error)
        return 0;
    std::fprintf(stderr, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
    return 1;
}
