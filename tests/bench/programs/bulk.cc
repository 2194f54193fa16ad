/* An ordinary unit of C++ with much debug information. It exports nothing, so it can be linked many times. */
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <vector>

extern std::vector<std::function<size_t()>> &tasks();

namespace
{
template <int N> struct Word {
    std::string text;
    bool operator<(const Word &other) const
    {
        return text < other.text;
    }
};

template <int N> size_t count_words()
{
    std::vector<Word<N>> words;
    std::map<Word<N>, int> counts;
    for (int i = 0; i < 20; i++)
        words.push_back({std::to_string(i * 7919 % 101)});
    std::sort(words.begin(), words.end());
    for (const auto &word : words)
        counts[word]++;
    return counts.size();
}

size_t task()
{
    static const std::regex digits("[0-9]+");
    return count_words<0>() + count_words<1>() + count_words<2>() + std::regex_match("1", digits);
}

const bool registered = (tasks().emplace_back(task), true);
} // namespace
