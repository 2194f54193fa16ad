/* Runs the task of each copy of bulk.cc in turn, so that samples land in every unit. */
#include <functional>
#include <vector>

std::vector<std::function<size_t()>> &tasks()
{
    static std::vector<std::function<size_t()>> all;
    return all;
}

static volatile size_t total;

__attribute__((noipa)) void work_done(size_t result)
{
    total = total + result; /* @done */
}

int main()
{
    for (;;)
        for (const auto &task : tasks())
            work_done(task());
}
