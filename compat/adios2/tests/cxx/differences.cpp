/* Where the drop-in differs from ADIOS2 on purpose. Prints each call, and what it throws. */
#include <adios2/cxx11/IO.h>

#include <array>

using namespace adios2;

#define TRY(...)                                                                                   \
    try {                                                                                          \
        std::cout << #__VA_ARGS__ " -> ";                                                          \
        __VA_ARGS__;                                                                               \
        std::cout << "done" << std::endl;                                                          \
    } catch (const std::exception &error) {                                                        \
        std::cout << error.what() << std::endl;                                                    \
    }

struct Pair {
    std::array<int, 2> numbers;
};

namespace adios2 {
template <> struct AdiosView<Pair> {
    AdiosView(const Pair &pair) : pair(pair) {
    }
    const int *data() const {
        return pair.numbers.data();
    }
    const Pair &pair;
};
} // namespace adios2

static void write(ADIOS &adios) {
    IO io = adios.DeclareIO("out");
    auto pair = io.DefineVariable<int>("pair", {2}, {0}, {2});
    auto label = io.DefineVariable<std::string>("label", {LocalValueDim});
    auto removed = io.DefineVariable<int>("removed");
    VariableNT untyped = io.InquireVariable("pair");
    Engine writer = io.Open("differences.bp", Mode::Write);
    writer.Put(pair, Pair{{{3, 4}}}, Mode::Sync);
    writer.Put(label, std::string("a"));
    writer.Put(label, std::string("b"));
    writer.Put(io.DefineVariable<cfloat>("wave"), cfloat(1, 2));
    writer.Put(io.DefineVariable<int>("half", {2}, {0}, {1}), 1);
    io.RemoveVariable("removed");
    TRY(writer.Put(pair, 1))
    TRY(writer.Put(untyped, 1.5))
    TRY(writer.Put(removed, 1))
    TRY(io.DefineStruct("particle", 8))
    TRY(io.DefineVariable(DataType::Struct, "particle"))
    TRY(pair.SetMemorySpace(MemorySpace(2)))
    auto columns = io.DefineVariable<int>("columns", {1, JoinedDim}, {}, {1, 1});
    TRY(writer.Put(columns, 1))
    Engine copy = writer;
    writer.Close();
    TRY(copy.BeginStep())
}

static Engine open_with(const std::string &parameters, Mode mode) {
    static ADIOS adios;
    IO io = adios.DeclareIO(parameters);
    io.SetParameters(parameters);
    return io.Open("differences.bp", mode);
}

static void read(ADIOS &adios) {
    IO io = adios.DeclareIO("in");
    Engine reader = io.Open("differences.bp", Mode::ReadRandomAccess);
    auto pair = io.InquireVariable<int>("pair");
    std::string one;
    Variable<int>::Info info;
    TRY(reader.Get("label", one))
    TRY(reader.Get(pair, info))
    TRY(io.InquireVariable<cfloat>("wave").Max())
    TRY(reader.GetMetadata(nullptr, nullptr))
    TRY(open_with("SelectSteps=0 1:x", Mode::Read))
    TRY(open_with("SelectSteps=0:n:0", Mode::Read))
    TRY(open_with("FlattenSteps=maybe", Mode::Write))
    TRY(open_with("FlattenSteps=on", Mode::Append))
    TRY(reader.Get("half", std::vector<int>(2).data(), Mode::Sync))
    TRY(QueryWorker("query.xml", reader))

    std::vector<int> frame;
    pair.SetMemorySelection({{1}, {4}});
    reader.Get(pair, frame, Mode::Sync);
    std::cout << "frame -> " << Dims(frame.begin(), frame.end()) << std::endl;

    Group root = io.InquireGroup();
    reader.Close();
    adios.RemoveIO("in");
    TRY(root.AvailableVariables())
    TRY(adios2::fstream().close())
}

int main() { // NOLINT(bugprone-exception-escape)
    ADIOS adios;
    write(adios);
    read(adios);
}
