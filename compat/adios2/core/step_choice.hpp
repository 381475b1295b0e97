/* The steps that the parameter SelectSteps lets a reader see, which it numbers from 0. */
#pragma once

#include "checks.hpp"

namespace sw::adios {

class StepChoice {
  public:
    /* Such as "0 5:20:5 30:n", in which "n" is no end. An empty text chooses all. */
    explicit StepChoice(const std::string &text);

    bool is_all() const {
        return ranges.empty();
    }
    /* The first that is chosen from `step` on, or UINT64_MAX. */
    uint64_t next(uint64_t step) const;
    /* How many are chosen before `step`. */
    uint64_t before(uint64_t step) const;

  private:
    struct Range {
        uint64_t first, last, stride;
    };
    std::vector<Range> ranges;
    mutable uint64_t counted_to = 0, counted = 0; /* the last answer, to go on from */
};

/* The chosen steps that hold one variable. */
class Series {
  public:
    /* Takes over `opened`. */
    Series(sw_series *opened, const StepChoice &choice);

    const sw_series *all() const {
        return series.get();
    }
    uint64_t length() const {
        return count;
    }
    /* The dataset's number for one of them. */
    uint64_t step(uint64_t position);

  private:
    bool is_chosen(uint64_t index) const;

    Owned<sw_series, sw_series_close> series;
    const StepChoice &choice;
    uint64_t count = 0;
    uint64_t index = 0, passed = 0; /* a place in `series`, and the chosen ones before it */
};

} // namespace sw::adios
