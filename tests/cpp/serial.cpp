/* The binding without MPI, held against the C calls. It works in a temporary folder. */
#include <cerrno>
#include <filesystem>
#include <numeric>
#include <random>

#include <unistd.h>

#include "check.hpp"
#include "particle.hpp"

namespace {

using Ints = std::vector<int>;
using Strings = std::vector<std::string>;

Ints counting(std::size_t count, int first = 0) {
    Ints numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

/* The dataset of one step that write(out) makes. */
template <class Write> sw::Reader stored(Write write) {
    sw::Writer out("one.sw");
    out.step([&] { write(out); });
    out.close();
    return sw::Reader("one.sw");
}

Ints read_in_c(const sw::Reader &in, const char *name, std::size_t count) {
    Ints found(count);
    CHECK(!sw_read(in.get(), SW_NEWEST, name, nullptr, SW_INT32, found.data(), 4 * count, nullptr));
    return found;
}

void shapes_come_from_containers() {
    const int table[2][3] = {{0, 1, 2}, {3, 4, 5}};
    const sw::Reader in = stored([&](sw::Writer &out) {
        out.write("scalar", 7);
        out.write("table", table);
        out.write("rows", std::vector<std::array<int, 2>>{{0, 1}, {2, 3}, {4, 5}});
        out.write("flat", counting(6), {3L, 1U, 2});
        out.write("pointer", &table[0][0], 6);
        out.write("row_pointer", &table[0], std::vector<short>{2, 3});
        out.write("empty", Ints());
    });
    const std::pair<const char *, sw::Dims> shapes[] = {{"table", {2, 3}},
                                                        {"rows", {3, 2}},
                                                        {"flat", {3, 1, 2}},
                                                        {"pointer", 6},
                                                        {"row_pointer", {2, 3}}};
    for (const auto &[name, shape] : shapes)
        CHECK(in[name].shape() == shape && read_in_c(in, name, 6) == counting(6));
    CHECK(in["scalar"].shape().empty() && in["scalar"].value<int>() == 7);
    CHECK(in["empty"].shape() == sw::Dims(0) && in["empty"].read<int>().empty());
    CHECK(in["table"].value<int>({1, 2}) == 5);
    int copy[2][3] = {}, one = 0;
    in["table"].read_into(copy);
    in["scalar"].read_into(one);
    CHECK(std::memcmp(copy, table, sizeof copy) == 0 && one == 7);
}

void wrong_sizes_are_refused() {
    const sw::Reader in = stored([&](sw::Writer &out) {
        const auto x = out.define<int>("x", {2, 3});
        const int turned[3][2] = {};
        THROWS(SW_E_ARGUMENT, "variable \"x\": the buffer must have", out.put(x, counting(5)));
        THROWS(SW_E_ARGUMENT, "shape (7)", out.put(x, counting(7)));
        THROWS(SW_E_ARGUMENT, "shape (3, 2)", out.put(x, turned));
        THROWS(SW_E_ARGUMENT, "(4, 5)", out.put(x, counting(6), sw::Box().ghosts(1)));
        THROWS(SW_E_ARGUMENT, "2 dimensions", out.put(x, counting(2), {{0}, {2}}));
        THROWS(SW_E_ARGUMENT, "2 dimensions", out.put(x, counting(6), sw::Box().ghosts({0, 0, 0})));
        THROWS(SW_E_ARGUMENT, "give a box with .ghosts()", out.put(x, counting(20)));
        THROWS(SW_E_ARGUMENT, "for reading", out.put(x, counting(3), sw::Box().stride({2, 1})));
        THROWS(SW_E_ARGUMENT, "null", out.put(x, static_cast<int *>(nullptr)));
        THROWS(SW_E_ARGUMENT, "too large", out.write("y", &turned[0][0], {1L << 40, 1L << 40}));
        THROWS(SW_E_ARGUMENT, "NUL", out.write(std::string("a\0b", 3), 1));
        THROWS(SW_E_ARGUMENT, "dimensions", out.define<int>("deep", Ints(33, 1)));
        THROWS(SW_E_BOUNDS, "dataset \"one.sw\"", out.put(x, counting(6), {{1, 0}, {2, 3}}));
        out.put(x, counting(6));
    });
    Ints few(5), many(7);
    THROWS(SW_E_ARGUMENT, "shape (5)", in["x"].read_into(few));
    THROWS(SW_E_ARGUMENT, "shape (7)", in["x"].read_into(many));
    THROWS(SW_E_ARGUMENT, "not one value", in["x"].value<int>());
    THROWS(SW_E_BOUNDS, "outside", in["x"].read<int>({{}, {1L << 20, 1L << 30}}));
    THROWS(SW_E_BOUNDS, "outside", in["x"].value<int>({2, 0}));
    THROWS(SW_E_TYPE, "int32", in["x"].read<float>());
    THROWS(SW_E_TYPE, "int32", in["x"].read<std::string>());
    THROWS(SW_E_NO_VARIABLE, "y", in["y"]);
    THROWS(SW_E_NO_STEP, "1", in.step(1));
    CHECK(in.contains("x") && !in.contains("y"));
    const sw::Error error = THROWS(SW_E_NO_DATASET, "nothing.sw", sw::Reader("nothing.sw", {}));
    CHECK(error.os_errno() == ENOENT && error.rank() == -1);
}

void negative_numbers_name_their_variable() {
    const sw::Box box;
    const sw::Reader in = stored([&](sw::Writer &out) {
        const auto x = out.define<int>("x", {2, 3});
        const Ints data = counting(6);
        THROWS(SW_E_ARGUMENT, "\"x\": the start (-1, 0) has a negative",
               out.put(x, data, {{-1, 0}, {2, 3}}));
        THROWS(SW_E_ARGUMENT, "\"x\": the count (-2, -3)", out.put(x, data, {{}, {-2, -3}}));
        THROWS(SW_E_ARGUMENT, "\"x\": the width of ghosts (-1)", out.put(x, data, box.ghosts(-1)));
        THROWS(SW_E_ARGUMENT, "\"x\": the buffer's shape (2, -3)",
               out.put(x, data, box.within({2, -3}, {})));
        THROWS(SW_E_ARGUMENT, "\"y\": the shape (-6)", out.write("y", data, -6));
        THROWS(SW_E_ARGUMENT, "\"y\": the shape (-6)", out.define<int>("y", -6));
        THROWS(SW_E_ARGUMENT, "\"y\": the shape (0, -3)", out.define_joined<int>("y", -3));
        THROWS(SW_E_ARGUMENT, "\"y\": ndim (-1)", out.define_local<int>("y", -1));
        out.put(x, data);
    });
    THROWS(SW_E_ARGUMENT, "\"x\": the start (0, -1)", in["x"].value<int>({0, -1}));
    THROWS(SW_E_ARGUMENT, "\"x\": the stride (1, -1)", in["x"].read<int>(box.stride({1, -1})));
    THROWS(SW_E_ARGUMENT, "negative", sw::split(-1, 2, 0));
}

void a_put_keeps_its_shape_after_a_write_of_the_name() {
    sw::Writer out("shapes.sw");
    const auto x = out.define<int>("x", 2);
    out.step([&] { out.write("x", counting(4)); });
    out.step([&] { out.put(x, counting(2)); });
    out.close();
    const sw::Series series = sw::Reader("shapes.sw").series("x");
    CHECK(series[0].read<int>() == counting(4) && series[1].read<int>() == counting(2));
}

void each_axis_takes_one_name() {
    const sw::Reader in = stored([](sw::Writer &out) {
        const auto u = out.define<int>("u", {2, 3});
        const char *words =
            "\"u\": dims takes a different name for each axis, of which there are 2";
        for (const Strings &names : {Strings{"x"}, {"z", "y", "x"}, {"x", "x"}, {"x", ""}})
            THROWS(SW_E_ARGUMENT, words, out.set_dims(u, names));
        THROWS(SW_E_ARGUMENT, words, out.set_attribute(u, "stepwell.dims", "x"));
        THROWS(SW_E_ARGUMENT, words, out.set_attribute(u, "stepwell.dims", {1, 2}));
        out.set_dims(u, {"y", "x"});
        out.put(u, counting(6));
    });
    CHECK(in["u"].attributes().read<std::string>("stepwell.dims") == Strings{"y", "x"});
}

void boxes_agree_with_index_arithmetic() {
    std::mt19937 random(18);
    const auto below = [&](int end) { return static_cast<int>(random() % end); };
    for (int trial = 0; trial < 30; trial++) {
        const int rows = 1 + below(6), columns = 1 + below(6), top = below(rows),
                  left = below(columns), height = 1 + below(rows - top),
                  width = 1 + below(columns - left), above = below(3), beside = below(3);
        const int pitch = width + 2 * beside;
        const Ints padded = counting((height + 2 * above) * pitch, 1);
        Ints whole(rows * columns, -1), interior(padded.size(), 0), thinned;
        for (int i = 0; i < height; i++)
            for (int j = 0; j < width; j++) {
                const int at = (i + above) * pitch + j + beside;
                whole[(top + i) * columns + left + j] = interior[at] = padded[at];
            }
        for (int i = top; i < rows; i += 2)
            for (int j = left; j < columns; j += 3)
                thinned.push_back(whole[i * columns + j]);

        const sw::Box box({top, left}, {height, width});
        const sw::Box placed = trial % 2 ? box.ghosts({above, beside})
                                         : box.within({height + 2 * above, pitch}, {above, beside});
        const sw::Reader in = stored([&](sw::Writer &out) {
            out.put(out.define<int>("a", {rows, columns}, "", -1), padded, placed);
            out.put(out.define<int>("b", {rows, columns}, "zstd", -1), padded.data(), placed);
        });
        CHECK(read_in_c(in, "a", whole.size()) == whole && in["b"].read<int>() == whole);
        Ints back(padded.size());
        in["a"].read_into(back.data(), placed);
        CHECK(back == interior && in["b"].read<int>(placed) == interior);
        CHECK(in["a"].read<int>(sw::Box({top, left}, {}).stride({2, 3})) == thinned);
    }
}

void text_and_attributes() {
    const std::string odd("a\0\xcf\x88", 4);
    const sw::Reader in = stored([&](sw::Writer &out) {
        char roomy[16] = "name";
        const char *words[] = {"x", ""};
        out.write("literal", "text");
        out.write("roomy", roomy);
        out.write("odd", odd);
        out.write("words", words);
        out.write("view", std::string_view("whole").substr(1, 3));
        out.put(out.define<char>("chars", 4), odd);
        const auto notes = out.define<std::string>("notes", 3, "", "none");
        out.put(notes, "one", {1, 1});
        out.set_attribute(notes, "range", {1, 2});
        out.set_attribute(notes, "gone", 1);
        out.remove_attribute(notes, "gone");
        out.set_attribute("title", "run");
        out.set_attribute("axes", {"x", "yz"});
        out.set_attribute("none", Ints());
        const sw_attribute padded{"padded", sw::type_named("char(4)"), 0, nullptr, "ab\0", 4};
        sw::call(sw_set_attribute, out.get(), nullptr, &padded);
        THROWS(SW_E_ARGUMENT, "null", out.write("null", static_cast<const char *>(nullptr)));
        THROWS(SW_E_ARGUMENT, "UTF-8", out.write("latin", "\xe9"));
    });
    CHECK(in["literal"].value<std::string>() == "text" && in["odd"].value<std::string>() == odd);
    CHECK(in["roomy"].value<std::string>() == "name" && in["view"].value<std::string>() == "hol");
    CHECK(in["words"].read<std::string>() == Strings{"x", ""});
    CHECK(in["chars"].read<char>() == std::vector<char>(odd.begin(), odd.end()));
    CHECK(in["notes"].read<std::string>() == Strings{"none", "one", "none"});
    THROWS(SW_E_ARGUMENT, "just the box", in["notes"].read<std::string>(sw::Box().ghosts(1)));

    const sw::Attributes own = in["notes"].attributes(), shared = in.attributes();
    CHECK(own.names() == Strings{"range"} && own.read<int>("range") == Ints{1, 2});
    CHECK(shared.value<std::string>("title") == "run" && shared.read<int>("none").empty());
    CHECK(shared.read<std::string>("axes") == Strings{"x", "yz"} && !shared.contains("range"));
    CHECK(shared.value<std::string>("padded") == "ab");
    THROWS(SW_E_TYPE, "int32", own.read<float>("range"));
    THROWS(SW_E_ARGUMENT, "not one value", own.value<int>("range"));
    THROWS(SW_E_NO_VARIABLE, "gone", own.value<int>("gone"));
}

void any_byte_is_a_bool() {
    const sw::Reader in = stored([](sw::Writer &out) {
        const unsigned char all_ones = 255;
        sw::call(sw_write_scalar, out.get(), "true", SW_BOOL, &all_ones);
    });
    bool value = false;
    in["true"].read_into(value);
    CHECK(static_cast<int>(value) == 1);
}

void records_keep_the_members_that_are_not_described() {
    const std::vector<Particle> swarm{particle(1), particle(2)};
    const sw::Reader in = stored([&](sw::Writer &out) { out.write("swarm", swarm); });
    CHECK(in["swarm"].type() == sw::type_named("{id: int32, position: float64[3] @ 8, species: "
                                               "char(4), cell: {i: int16, j: int16}, charge: "
                                               "enum<int8>{negative: -1, positive: 1}; 48}"));
    std::vector<Particle> back(4, particle(0));
    back[1].scratch = 77;
    in["swarm"].read_into(back, sw::Box().ghosts(1));
    CHECK(back == std::vector<Particle>{particle(0), swarm[0], swarm[1], particle(0)});
    CHECK(back[1].scratch == 77 && back[2].scratch == -1);
    CHECK(in["swarm"].field("cell.i").read<short>() == std::vector<short>{1, 2});
    CHECK(in["swarm"].field("species").read<std::string>() == Strings{"He", "He"});
}

void joined_rows_and_local_blocks() {
    sw::Writer out("rows.sw");
    const auto rows = out.define_joined<int>("rows", {2});
    const auto pieces = out.define_local<int>("pieces", 2);
    for (int step = 0, next = 0; step < 4; next += step++) {
        const int square[2][2] = {{step, 1}, {2, 3}};
        out.step([&] {
            out.put(rows, counting(2 * step, 2 * next));
            out.put(pieces, square);
            out.put(pieces, counting(3 + step), {{}, {1, 3 + step}});
            THROWS(SW_E_ARGUMENT, "3 elements are no whole number of rows of shape (2)",
                   out.put(rows, counting(3)));
            THROWS(SW_E_ARGUMENT, "give a box", out.put(rows, &square[0][0]));
            THROWS(SW_E_ARGUMENT, "give a box", out.put(pieces, counting(4)));
        });
        CHECK(out.first_row(rows) == static_cast<std::uint64_t>(next));
    }
    out.close();

    const sw::Reader in("rows.sw");
    const sw::Series series = in.series("rows");
    CHECK(series.rows().start == 0 && series.rows().count == 6 && series[3].first_row() == 3);
    CHECK(series.read_rows<int>(0, 6) == counting(12));
    CHECK(series.read_rows<int>(2, 2) == counting(4, 4));
    THROWS(SW_E_BOUNDS, "row", series.read_rows<int>(5, 2));
    THROWS(SW_E_MISMATCH, "shape", series.read<int>());

    const std::vector<sw::Block> blocks = all(in["pieces"].blocks());
    CHECK(blocks.size() == 2 && blocks[1].index == 1 && blocks[1].count == sw::Dims(1, 6));
    CHECK(in["pieces"].read<int>(sw::Box().in_block(1)) == counting(6));
    CHECK(in.series("pieces").read<int>(sw::Box({}, {1, 1}).in_block(0)) == counting(4));
    THROWS(SW_E_MISMATCH, "", in.series("pieces").read<int>(sw::Box().in_block(1)));
    THROWS(SW_E_ARGUMENT, "in_block", in["pieces"].read<int>());
    THROWS(SW_E_BOUNDS, "no block 2", in["pieces"].read<int>(sw::Box().in_block(2)));
}

void add_step(sw::Writer &out, int value) {
    out.step([&] {
        out.write("n", value);
        if (value % 2 == 0)
            out.write("even/" + std::to_string(value), value);
    });
}

void steps_names_and_a_live_writer() {
    sw::Writer out("live.sw");
    add_step(out, 0);
    sw::Reader in("live.sw");
    Ints seen;
    for (const sw::Step &step : in.follow(10)) {
        seen.push_back(step["n"].value<int>());
        if (step.index() == 0)
            THROWS(SW_E_TIMEOUT, "", all(in.follow(0.001)));
        if (step.index() < 3)
            add_step(out, seen.back() + 1);
        else
            out.close();
    }
    CHECK(seen == counting(4) && in.series("n").read<int>() == seen);
    const sw::Range<std::string> names = in.names();
    CHECK(all(names) == Strings{"even/0", "even/2", "n"} && all(names).size() == 3);
    CHECK(all(in.names("even/")).size() == 2 && all(in.steps()).size() == 4);
    CHECK(all(in.step(2).arrays()).at(0).name() == "even/2" && !in.step(1).contains("even/2"));
    CHECK(in.step(SW_NEWEST).index() == 3 && all(in.follow(0, 3)).size() == 1);
    for (const sw::Array &array : in.series("even/2"))
        seen.push_back(static_cast<int>(array.step()));
    CHECK(seen == Ints{0, 1, 2, 3, 2});

    sw::Options options;
    options.restart_at = 1;
    out = sw::Writer("live.sw", SW_APPEND, options);
    add_step(out, 9);
    out.abandon();
    CHECK(sw::Reader("live.sw").series("n").read<int>() == Ints{0, 9});
    THROWS(SW_E_WRITER_GONE, "", all(sw::Reader("live.sw").follow(10)));
}

void an_exception_cancels_its_step_and_spares_the_old_dataset() {
    const sw::Error stop(SW_E_GAP, "stop");
    {
        sw::Writer out("kept.sw");
        THROWS(SW_E_GAP, "stop", out.step([&] {
            out.write("n", -1);
            throw stop;
        }));
        THROWS(SW_E_ORDER, "inside a step", out.step([&] { add_step(out, -2); }));
        out.step([&] { out.cancel_step(); });
        add_step(out, 1);
    }
    THROWS(SW_E_GAP, "stop", sw::Writer out("kept.sw"); throw stop);
    THROWS(SW_E_GAP, "stop", sw::Writer out("kept.sw", SW_APPEND, {R"({"commit_every": 9})"});
           add_step(out, 3); out.begin_step(); out.write("n", -3); throw stop);
    CHECK(sw::Reader("kept.sw").series("n").read<int>() == Ints{1, 3});
}

// NOLINTBEGIN(bugprone-use-after-move)
void handles_outlive_what_gave_them() {
    sw::Writer first("first.sw");
    const auto x = first.define<int>("x", 2);
    sw::Writer out = std::move(first);
    THROWS(SW_E_ORDER, "moved from", first.put(x, counting(2)));
    out.step([&] { out.put(x, counting(2)); });
    out = sw::Writer("second.sw"); /* which closes the first */
    THROWS(SW_E_STALE, "", out.step([&] { out.put(x, counting(2)); }));
    out.close();
    out.close();
    THROWS(SW_E_ORDER, "closed", out.begin_step());

    std::optional<sw::Reader> in("first.sw");
    sw::Array array = (*in)["x"];
    const sw::Series series = in->series("x");
    const auto steps = in->follow(0);
    const auto name = in->names().begin();
    const auto blocks = (*in)["x"].blocks();
    in->close();
    THROWS(SW_E_ORDER, "closed", in->step_count());
    in.reset();
    const sw::Array moved = std::move(array);
    THROWS(SW_E_ORDER, "moved from", array.shape());
    CHECK(moved.read<int>() == counting(2) && series.read<int>() == counting(2));
    CHECK(all(steps).at(0)["x"].step() == 0 && *name == "x" && all(blocks).size() == 1);
}
// NOLINTEND(bugprone-use-after-move)

} // namespace

int main() try {
    std::string folder = std::filesystem::temp_directory_path() / "stepwell-cpp-XXXXXX";
    CHECK(mkdtemp(folder.data()) && chdir(folder.c_str()) == 0);
    shapes_come_from_containers();
    wrong_sizes_are_refused();
    negative_numbers_name_their_variable();
    a_put_keeps_its_shape_after_a_write_of_the_name();
    each_axis_takes_one_name();
    boxes_agree_with_index_arithmetic();
    text_and_attributes();
    any_byte_is_a_bool();
    records_keep_the_members_that_are_not_described();
    joined_rows_and_local_blocks();
    steps_names_and_a_live_writer();
    an_exception_cancels_its_step_and_spares_the_old_dataset();
    handles_outlive_what_gave_them();
    std::filesystem::remove_all(folder);
} catch (const std::exception &error) {
    check(false, error.what(), 0);
}
