#include <causal.h>
#include <string>
#include <vector>

static volatile long sink;

namespace shop
{
struct Cart {
    template <typename T> __attribute__((noinline)) void add(T amount)
    {
        sink = sink + amount;
        CAUSAL_PROGRESS;
    }
    __attribute__((noinline)) std::string label() const
    {
        return std::to_string(sink);
    }
};

static inline __attribute__((always_inline)) void tally()
{
    sink = sink * 3;
}

__attribute__((noinline)) void fill(std::vector<long> &items)
{
    items.push_back(sink + 1); /* @push */
    tally();
}
} // namespace shop

int main()
{
    shop::Cart cart;
    std::vector<long> items;
    for (int round = 0; round < 10; round++) {
        cart.add(round);
        cart.add(long{round});
        shop::fill(items);
    }
    return cart.label().empty();
}
