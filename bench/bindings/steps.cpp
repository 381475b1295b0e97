#include "steps.h"

#include <stepwell.hpp>

void steps_in_cpp(const char *path, const char *params, int steps) {
    double field[10][10] = {};
    sw::Writer out(path, SW_REPLACE, {params});
    const auto variable = out.define<double>("T", {8, 8});
    const sw::Box interior = sw::Box().ghosts(1);
    for (int i = 0; i < steps; i++) {
        const double time = field[1][1] = i;
        out.step([&] {
            out.put(variable, field, interior);
            out.write("time", time);
        });
    }
    out.close();
}
