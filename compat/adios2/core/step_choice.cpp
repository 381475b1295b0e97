#include "step_choice.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

namespace sw::adios {

StepChoice::StepChoice(const std::string &text) {
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        Dims numbers;
        bool good = word.back() != ':';
        std::istringstream parts(word);
        for (std::string part; std::getline(parts, part, ':');) {
            const char *end = part.data() + part.size();
            auto read = std::from_chars(part.data(), end, numbers.emplace_back(UINT64_MAX));
            good &= (read.ec == std::errc() && read.ptr == end) ||
                    (numbers.size() == 2 && same_word(part, "n"));
        }
        if (!good || numbers.size() > 3 || (numbers.size() == 3 && numbers[2] == 0))
            raise(SW_E_PARAMETER,
                  "SelectSteps takes steps and ranges such as \"0 5:20:5 30:n\", not " +
                      quote(word));
        ranges.push_back(
            {numbers[0], numbers[numbers.size() > 1], numbers.size() > 2 ? numbers[2] : 1});
    }
}

uint64_t StepChoice::next(uint64_t step) const {
    uint64_t least = is_all() ? step : UINT64_MAX;
    for (auto [first, last, stride] : ranges) {
        uint64_t found = std::max(first, step), past = (found - first) % stride;
        if (!__builtin_add_overflow(found, past ? stride - past : 0, &found) && found <= last)
            least = std::min(least, found);
    }
    return least;
}

uint64_t StepChoice::before(uint64_t step) const {
    if (is_all())
        return step;
    if (step < counted_to)
        counted_to = counted = 0;
    for (uint64_t found = 0; (found = next(counted_to)) < step; counted++)
        counted_to = found + 1;
    return counted;
}

Series::Series(sw_series *opened, const StepChoice &choice) : series(opened), choice(choice) {
    uint64_t length = sw_series_length(opened);
    count = length;
    for (uint64_t i = 0; !choice.is_all() && i < length; i++)
        count -= !is_chosen(i);
}

bool Series::is_chosen(uint64_t at) const {
    auto step = made<uint64_t>(sw_series_step, all(), at);
    return choice.next(step) == step;
}

uint64_t Series::step(uint64_t position) {
    if (choice.is_all())
        return made<uint64_t>(sw_series_step, all(), position);
    if (position < passed)
        index = passed = 0;
    for (bool chosen = false; !(chosen = is_chosen(index)) || passed < position; index++)
        passed += chosen;
    return made<uint64_t>(sw_series_step, all(), index);
}

} // namespace sw::adios
