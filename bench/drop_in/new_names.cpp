/* new-names PATH ENGINE STEPS: each step defines a variable and two attributes, which are never
 * removed. Only bench/run compiles this, against the peers that it installs. */
#ifdef WITH_PEERS
#include <adios2.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

static double peak_mib() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:")
        continue;
    double kib = 0;
    status >> kib;
    return kib / 1024;
}

static std::string name_of(size_t step) {
    return "patch/" + std::to_string(step);
}

static bool reads_back(adios2::IO io, const char *path, size_t step) {
    adios2::Engine reader = io.Open(path, adios2::Mode::ReadRandomAccess);
    std::vector<double> values;
    reader.Get(io.InquireVariable<double>(name_of(step)), values, adios2::Mode::Sync);
    bool right = values == std::vector<double>(16, double(step)) &&
                 io.InquireAttribute<double>("time", name_of(step)).Data().at(0) == double(step);
    reader.Close();
    return right;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    size_t steps = std::stoul(argv[3]);
    adios2::ADIOS adios;
    adios2::IO io = adios.DeclareIO("out");
    io.SetEngine(argv[2]);
    auto began = std::chrono::steady_clock::now();
    adios2::Engine writer = io.Open(argv[1], adios2::Mode::Write);
    double early = 0;
    for (size_t step = 0; step < steps; step++) {
        std::string name = name_of(step);
        std::vector<double> values(16, double(step));
        writer.BeginStep();
        writer.Put(io.DefineVariable<double>(name, {16}, {0}, {16}), values.data());
        io.DefineAttribute<double>("time", double(step), name);
        io.DefineAttribute<std::string>("units", "K", name);
        writer.EndStep();
        if (step == steps / 10)
            early = peak_mib();
    }
    writer.Close();
    std::chrono::duration<double> time = std::chrono::steady_clock::now() - began;
    double peak = peak_mib();
    if (!reads_back(adios.DeclareIO("in"), argv[1], steps / 2)) {
        std::fputs("error: wrong values were read back\n", stderr);
        return 1;
    }
    std::printf("{\"rate\": %g, \"growth_mib\": %g, \"peak_mib\": %g}\n",
                double(steps) / time.count(), peak - early, peak);
}
#endif
