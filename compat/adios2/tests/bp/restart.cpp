/* restart TASK PATH ENGINE [PARAMETERS]. The tasks steps and random print all that rank 0 can
 * read. The others write: write, append, odd and many. The engine xml is that of adios2.xml. */
#include <adios2.h>
#include <iostream>
#include <mpi.h>
#include <numeric>

namespace {

size_t rank, ranks;
bool is_random;

template <class T>
void put(adios2::IO &io, adios2::Engine &out, const std::string &name, const adios2::Dims &shape,
         const adios2::Dims &start, const adios2::Dims &count, const std::vector<T> &values) {
    adios2::Variable<T> variable = io.InquireVariable<T>(name);
    if (!variable)
        variable = io.DefineVariable<T>(name, shape, start, count);
    out.Put(variable, values.data(), adios2::Mode::Sync);
}

void write(adios2::IO &io, adios2::Engine &out, bool is_bp5) {
    io.DefineAttribute<char>("letter", 'q');
    io.DefineAttribute<std::string>("odd/units", "K"); /* before its variable's first step */
    for (int turn = 0; turn < 3; turn++) {
        out.BeginStep();
        const int step = int(out.CurrentStep()), n = 10 * step + int(rank);
        const adios2::Dims shape{2 * ranks}, start{2 * rank}, count{2};
        put<double>(io, out, "field", {ranks, 3}, {rank, 0}, {1, 3}, {n + .5, n + 1., -1. * n});
        put<char>(io, out, "chars", shape, start, count, {char('a' + step), char('A' + rank)});
        put<int8_t>(io, out, "bytes", shape, start, count, {int8_t(n), -3});
        put<long double>(io, out, "wide", shape, start, count, {n / 3.L, 1e1000L});
        put<int>(io, out, "local", {}, {}, {rank + 1}, std::vector<int>(rank + 1, n));
        put<int>(io, out, "each", {adios2::LocalValueDim}, {}, {}, {n});
        put<int>(io, out, "step", {}, {}, {}, {step});
        if (step % 2)
            put<int>(io, out, "odd", shape, start, count, {n, -n});
        if (is_bp5) {
            put<int>(io, out, "joined", {adios2::JoinedDim, 2}, {}, {1, 2}, {n, step});
            io.DefineAttribute<int>("odd/changing", step, "", "/", true);
        }
        out.EndStep();
    }
}

/* What ADIOS2's Python API cannot write. The IO is column-major. */
void write_odd(adios2::IO &io, adios2::Engine &out) {
    std::vector<int> numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 1000 * rank);
    adios2::StructDefinition pair = io.DefineStruct("pair", 2 * sizeof(int));
    pair.AddField("both", 0, adios2::DataType::Int32, 2);
    adios2::VariableNT pairs = io.DefineStructVariable("pairs", pair, {ranks}, {rank}, {1});
    io.DefineVariable<int>("packed", {1000 * ranks}, {1000 * rank}, {1000}).AddOperation("bzip2");
    const int first = 3 * int(rank);
    out.BeginStep();
    if (out.Type() == "BP5Writer")
        out.Put(pairs, numbers.data(), adios2::Mode::Sync);
    put<int>(io, out, "packed", {}, {}, {}, numbers);
    put<int>(io, out, "fortran", {3, ranks}, {0, rank}, {3, 1}, {first, first + 1, first + 2});
    put<int>(io, out, "differs", {}, {}, {}, {first});
    put<std::string>(io, out, "hosts", {adios2::LocalValueDim}, {}, {}, {"host"});
    put<int>(io, out, "same", {}, {}, {}, {7});
    out.EndStep();
}

void write_many(adios2::IO &io, adios2::Engine &out) {
    io.DefineAttribute<char>("letter", 'q');
    for (int step = 0; step < 3; step++) {
        out.BeginStep();
        for (int i = 5000 * step; i < std::min(5000 * (step + 1), 6000); i++)
            io.DefineAttribute<int>("/many/" + std::to_string(i), i);
        for (const char *name : {"chars/note", "late/note"})
            io.DefineAttribute<int>(name, step, "", "/", true);
        if (step != 1)
            put<char>(io, out, "chars", {2}, {0}, {2}, {'a', 0});
        out.EndStep();
    }
}

template <class T> void print(const std::vector<T> &values) {
    for (const T &value : values)
        if constexpr (std::is_same_v<T, int8_t>)
            std::cout << ' ' << +value;
        else
            std::cout << ' ' << value;
    std::cout << ';';
}

template <class T> void show(adios2::IO &io, adios2::Engine &in, const std::string &name) {
    if (adios2::Attribute<T> attribute = io.InquireAttribute<T>(name))
        return print(attribute.Data());
    adios2::Variable<T> variable = io.InquireVariable<T>(name);
    for (size_t at = 0; variable && at < (is_random ? variable.Steps() : 1); at++) {
        if (is_random)
            variable.SetStepSelection({at, 1});
        std::vector<T> values;
        if (in.Type() != "BP5Reader" && name == "each") {
            for (const auto &block : in.BlocksInfo(variable, is_random ? at : in.CurrentStep()))
                values.push_back(block.Value);
        } else {
            if (name == "local")
                variable.SetBlockSelection(ranks - 1);
            if (name == "joined")
                variable.SetSelection({{0, 0}, variable.Shape()});
            in.Get(variable, values, adios2::Mode::Sync);
        }
        print(variable.Shape());
        print(values);
    }
}

void show_all(adios2::IO &io, adios2::Engine &in) {
    std::cout.precision(20);
    for (const auto &listing : {io.AvailableVariables(), io.AvailableAttributes()})
        for (const auto &[name, about] : listing) {
            std::cout << name << ' ' << about.at("Type");
            show<char>(io, in, name);
            show<int8_t>(io, in, name);
            show<int>(io, in, name);
            show<double>(io, in, name);
            show<long double>(io, in, name);
            show<std::string>(io, in, name);
            std::cout << '\n';
        }
}

void run(const std::string &task, const char *path, const std::string &engine, const char *keys) {
    adios2::ADIOS adios(engine == "xml" ? "adios2.xml" : "", MPI_COMM_WORLD);
    adios2::IO io = adios.DeclareIO("restart", task == "odd" ? adios2::ArrayOrdering::ColumnMajor
                                                             : adios2::ArrayOrdering::Auto);
    is_random = task == "random";
    if (engine != "xml")
        io.SetEngine(engine);
    io.SetParameters(keys);
    std::cout << "opening" << std::endl;
    adios2::Engine file = io.Open(path, task == "random"   ? adios2::Mode::ReadRandomAccess
                                        : task == "steps"  ? adios2::Mode::Read
                                        : task == "append" ? adios2::Mode::Append
                                                           : adios2::Mode::Write);
    if (task == "write" || task == "append")
        write(io, file, engine == "BP5");
    if (task == "odd")
        write_odd(io, file);
    if (task == "many")
        write_many(io, file);
    if (task == "random") {
        std::cout << file.Steps() << " steps\n";
        show_all(io, file);
    }
    while (task == "steps" && file.BeginStep() == adios2::StepStatus::OK) {
        std::cout << "step " << file.CurrentStep() << '\n';
        show_all(io, file);
        file.EndStep();
    }
    file.Close();
}

} // namespace

int main(int count, char **words) {
    int number = 0, status = 0;
    MPI_Init(&count, &words);
    MPI_Comm_size(MPI_COMM_WORLD, &number);
    ranks = number;
    MPI_Comm_rank(MPI_COMM_WORLD, &number);
    rank = number;
    if (rank > 0)
        std::cout.rdbuf(nullptr);
    try {
        run(words[1], words[2], words[3], count > 4 ? words[4] : "");
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        status = 1;
    }
    MPI_Finalize();
    return status;
}
