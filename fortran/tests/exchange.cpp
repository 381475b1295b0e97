/* Writes cpp.sw, and checks the datasets that its arguments name; see test_programs.py. */
#include <iostream>

#include <stepwell.hpp>

int main(int argc, char **argv) try {
    std::vector<double> field;
    for (int k = 0; k < 2; k++)
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 4; i++)
                field.push_back(i + 10 * j + 100 * k);
    const std::vector<std::int64_t> ids{1, 2, 3, 4, 5, 6};
    const std::vector<std::string> species{"H", "He"};
    const std::vector<double> origin{0.5, 1.5};
    const std::complex<float> wave(1, -2);

    sw::Writer out("cpp.sw");
    const auto variable = out.define<double>("field", {2, 3, 4});
    out.set_attribute(variable, "units", "°C");
    out.set_dims(variable, {"z", "y", "x"});
    out.set_attribute("origin", origin);
    out.step([&] {
        out.put(variable, field);
        out.put(out.define_joined<std::int64_t>("ids", {2}), ids);
        out.write("wave", wave);
        out.write("flags", std::array<bool, 2>{true, false});
        out.write("species", species);
    });
    out.close();

    for (int i = 1; i < argc; i++) {
        const sw::Reader in(argv[i]);
        if (in["field"].shape() == sw::Dims{2, 3, 4} && in["field"].read<double>() == field &&
            in["ids"].shape() == sw::Dims{3, 2} && in["ids"].read<std::int64_t>() == ids &&
            in["wave"].value<std::complex<float>>() == wave &&
            in["flags"].read<bool>() == std::vector<bool>{true, false} &&
            in["species"].read<std::string>() == species &&
            in["field"].attributes().value<std::string>("units") == "°C" &&
            in.attributes().read<double>("origin") == origin)
            std::cout << argv[i] << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
