/* Two chemicals react and diffuse in a periodic cube (the Gray-Scott model), on any number of
 * ranks.
 *
 *   c++ -std=c++17 -O2 gray_scott.cpp -o gray_scott $(pkg-config --cflags --libs stepwell-mpi)
 *   mpirun -n 4 ./gray_scott start 64 20
 *   mpirun -n 3 ./gray_scott restart 64 40
 *
 * pattern.sw gets the fields U and V, to within an error bound. checkpoint.sw keeps the last two
 * exact copies, from which a restart goes on as if the run had never stopped.
 */
#include <array>
#include <charconv>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include <mpi.h>
#include <stepwell.hpp>

namespace {

constexpr double spacing = 0.01, time_step = 1;
constexpr double u_diffusion = 1.4e-5, v_diffusion = 0.7e-5, feed = 0.03, removal = 0.06;
constexpr int outputs_per_checkpoint = 4;

using Triple = std::array<int, 3>;
using Field = std::vector<double>;

/* This rank's part of the cube. Its fields have one layer of ghost cells on every side. */
class Grid {
  public:
    explicit Grid(int side) : shape{side, side, side} {
        int ranks = 0, rank = 0;
        Triple parts{}, place{}, periodic{1, 1, 1};
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
        MPI_Dims_create(ranks, 3, parts.data());
        if (parts[0] > side)
            throw std::invalid_argument("the cube is too small for this many ranks");
        MPI_Cart_create(MPI_COMM_WORLD, 3, parts.data(), periodic.data(), 0, &comm);
        MPI_Comm_rank(comm, &rank);
        MPI_Cart_coords(comm, rank, 3, place.data());
        for (int axis = 0; axis < 3; axis++) {
            const sw::Part part = sw::split(side, parts[axis], place[axis]);
            start[axis] = static_cast<int>(part.start);
            count[axis] = static_cast<int>(part.count);
            padded[axis] = count[axis] + 2;
        }
        for (int axis = 0; axis < 3; axis++) {
            Triple layer = padded, corner{};
            layer[axis] = 1;
            MPI_Type_create_subarray(3, padded.data(), layer.data(), corner.data(), MPI_ORDER_C,
                                     MPI_DOUBLE, &layers[axis]);
            MPI_Type_commit(&layers[axis]);
        }
    }

    Field field(double value) const {
        return Field(stride(0) * padded[0], value);
    }

    std::size_t stride(int axis) const {
        return axis == 2 ? 1 : stride(axis + 1) * padded[axis + 1];
    }

    /* Calls visit(cell, place) with each inner cell's index in a field and its place in the cube.
     */
    template <class Visit> void each_cell(Visit visit) const {
        const std::size_t plane = stride(0), row = stride(1);
        for (int i = 0; i < count[0]; i++)
            for (int j = 0; j < count[1]; j++)
                for (int k = 0; k < count[2]; k++)
                    visit((i + 1) * plane + (j + 1) * row + k + 1,
                          Triple{start[0] + i, start[1] + j, start[2] + k});
    }

    void fill_ghosts(Field &field) const {
        for (int axis = 0; axis < 3; axis++) {
            int below = 0, above = 0;
            MPI_Cart_shift(comm, axis, 1, &below, &above);
            const auto pass = [&](int layer, int to, int ghost_layer, int from) {
                MPI_Sendrecv(&field[layer * stride(axis)], 1, layers[axis], to, 0,
                             &field[ghost_layer * stride(axis)], 1, layers[axis], from, 0, comm,
                             MPI_STATUS_IGNORE);
            };
            pass(1, below, count[axis] + 1, above);
            pass(count[axis], above, 0, below);
        }
    }

    MPI_Comm comm;
    Triple shape, start, count, padded;

  private:
    std::array<MPI_Datatype, 3> layers;
};

struct State {
    Field u, v;
    double time = 0;
};

/* The cube is full of U, but for three drops of V. */
State seed(const Grid &grid) {
    State state{grid.field(1), grid.field(0)};
    const int side = grid.shape[0];
    for (const Triple &eighths : {Triple{4, 4, 4}, Triple{2, 5, 3}, Triple{5, 2, 6}})
        grid.each_cell([&](std::size_t cell, const Triple &place) {
            double square = 0;
            for (int axis = 0; axis < 3; axis++) {
                const double distance = place[axis] - eighths[axis] * side / 8.0;
                square += distance * distance;
            }
            if (square <= side * (side / 100.0)) {
                state.u[cell] = 0.5;
                state.v[cell] = 0.25;
            }
        });
    return state;
}

void advance(const Grid &grid, State &state, int iterations) {
    const std::size_t plane = grid.stride(0), row = grid.stride(1);
    const auto laplacian = [&](const Field &f, std::size_t at) {
        return (f[at - plane] + f[at + plane] + f[at - row] + f[at + row] + f[at - 1] + f[at + 1] -
                6 * f[at]) *
               (1 / (spacing * spacing));
    };
    State next = state;
    for (int i = 0; i < iterations; i++) {
        grid.fill_ghosts(state.u);
        grid.fill_ghosts(state.v);
        grid.each_cell([&](std::size_t at, const Triple &) {
            const double u = state.u[at], v = state.v[at], reaction = u * v * v;
            next.u[at] =
                u + time_step * (u_diffusion * laplacian(state.u, at) - reaction + feed * (1 - u));
            next.v[at] = v + time_step * (v_diffusion * laplacian(state.v, at) + reaction -
                                          (feed + removal) * v);
        });
        next.time = state.time + time_step;
        std::swap(state, next);
    }
}

void simulate(bool restart, int side, int outputs, int iterations) {
    const Grid grid(side);
    const sw::Box mine = sw::Box(grid.start, grid.count).ghosts(1);
    State state = seed(grid);

    sw::Options options;
    if (restart) {
        const sw::Step saved = sw::Reader(grid.comm, "checkpoint.sw").step(SW_NEWEST);
        if (saved["U"].shape() != grid.shape)
            throw std::invalid_argument("the checkpoint has shape " + saved["U"].shape().str());
        saved["U"].read_into(state.u, mine);
        saved["V"].read_into(state.v, mine);
        state.time = saved["time"].value<double>();
        /* Outputs from after the checkpoint are taken back, and computed again. */
        options.restart_at = saved["outputs"].value<std::uint64_t>();
    }
    const sw_mode mode = restart ? SW_APPEND : SW_REPLACE;
    sw::Writer out(grid.comm, "pattern.sw", mode, options);
    sw::Writer checkpoints(grid.comm, "checkpoint.sw", mode,
                           {R"({"retain_steps": 2, "sync": "step"})"});

    const std::string rounded = R"({"codec": "zstd", "error": 1e-4})";
    const auto U = out.define<double>("U", grid.shape, rounded);
    const auto V = out.define<double>("V", grid.shape, rounded);
    out.set_attribute("origin", {0.0, 0.0, 0.0});
    out.set_attribute("spacing", {spacing, spacing, spacing});

    while (out.step_index() < static_cast<std::uint64_t>(outputs)) {
        const std::uint64_t index = out.step_index();
        if (index > 0)
            advance(grid, state, iterations);
        out.step([&] {
            out.put(U, state.u, mine);
            out.put(V, state.v, mine);
            out.write("time", state.time);
        });
        if (index % outputs_per_checkpoint != 0)
            continue;
        out.sync(); /* A restart must find every output that the checkpoint counts. */
        checkpoints.step([&] {
            checkpoints.write("U", state.u, grid.shape, mine);
            checkpoints.write("V", state.v, grid.shape, mine);
            checkpoints.write("time", state.time);
            checkpoints.write("outputs", out.step_index());
        });
    }
    checkpoints.close();
    out.close();
}

int positive(const std::string &word) {
    int number = 0;
    const char *end = word.data() + word.size();
    if (std::from_chars(word.data(), end, number).ptr != end || number < 1)
        throw std::invalid_argument("'" + word + "' is not a whole number from 1");
    return number;
}

} // namespace

int main(int argc, char **argv) {
    int threads = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    try {
        const std::vector<std::string> words(argv + 1, argv + argc);
        if (words.size() < 3 || words.size() > 4 || (words[0] != "start" && words[0] != "restart"))
            throw std::invalid_argument("give start|restart SIDE OUTPUTS [ITERATIONS_PER_OUTPUT]");
        simulate(words[0] == "restart", positive(words[1]), positive(words[2]),
                 words.size() > 3 ? positive(words[3]) : 100);
    } catch (const std::exception &error) {
        std::cerr << "gray_scott: " + std::string(error.what()) + "\n";
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return MPI_Finalize();
}
