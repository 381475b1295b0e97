/* Prints what simulate.F90 wrote. */
#include <adios2.h>

#include <iostream>

int main() {
    adios2::ADIOS adios;
    adios2::IO io = adios.DeclareIO("heat");
    adios2::Engine engine = io.Open("heat.bp", adios2::Mode::Read);
    while (engine.BeginStep() == adios2::StepStatus::OK) {
        auto variable = io.InquireVariable<int32_t>("T");
        std::vector<int32_t> values;
        engine.Get(variable, values, adios2::Mode::Sync);
        std::cout << variable.Shape()[0] << 'x' << variable.Shape()[1];
        if (engine.BlocksInfo(variable, engine.CurrentStep())[0].IsReverseDims)
            std::cout << " reversed";
        for (int32_t value : values)
            std::cout << ' ' << value;
        std::cout << ' ' << io.InquireAttribute<std::string>("units", "T").Data()[0] << '\n';
        engine.EndStep();
    }
    engine.Close();
}
