/* Seeded programs that put blocks of any shape, and get selections of any kind. */
#pragma once

#include <random>

static std::mt19937 dice;

static size_t below(size_t limit) {
    return dice() % limit;
}

static Box<Dims> box_in(const Dims &shape) {
    Box<Dims> box;
    for (size_t length : shape) {
        box.first.push_back(below(length));
        box.second.push_back(1 + below(length - box.first.back()));
    }
    return box;
}

/* Where a block lies in a buffer with a margin. */
static Box<Dims> memory_around(const Dims &count) {
    Box<Dims> memory;
    for (size_t length : count) {
        memory.first.push_back(below(3));
        memory.second.push_back(memory.first.back() + length + below(2));
    }
    return memory;
}

/* All ranks throw the same dice. Each block is a slab along the last axis. */
static void put_random_step(Trip &trip, const Dims &shape, size_t step) {
    trip.writer.BeginStep();
    for (const char *name : {"global", "local"}) {
        auto variable = trip.out.InquireVariable<int>(name);
        Dims start(shape.size()), count = shape;
        for (; start.back() < shape.back(); start.back() += count.back()) {
            count.back() = 1 + below(shape.back() - start.back());
            size_t owner = below(ranks), way = below(3);
            Box<Dims> memory = memory_around(count);
            vector<int> values = ramp<int>(GetTotalSize(memory.second), 1000 * step + below(500));
            if (owner != rank)
                continue;
            variable.SetSelection({name[0] == 'g' ? start : Dims(), count});
            if (way == 1) {
                auto span = trip.writer.Put(variable);
                std::copy_n(values.begin(), span.size(), span.begin());
                continue;
            }
            if (way == 2 && name[0] == 'g')
                variable.SetMemorySelection(memory);
            trip.writer.Put(variable, values.data(), Mode::Sync);
            variable.SetMemorySelection();
        }
    }
    trip.writer.EndStep();
}

static void get_randomly(Trip &trip, const Dims &shape, size_t steps) {
    auto global = trip.in.InquireVariable<int>("global");
    auto local = trip.in.InquireVariable<int>("local");
    vector<vector<int>> results;
    for (int i = 0; i < 4; i++) {
        size_t first = below(steps);
        global.SetStepSelection({first, 1 + below(steps - first)});
        global.SetSelection(box_in(shape));
        results.emplace_back(global.SelectionSize(), -1);
        bool at_once = below(2) && engine_type == "BP5"; // BP4 then loses the deferred ones
        trip.reader.Get(global, results.back().data(), at_once ? Mode::Sync : Mode::Deferred);

        auto blocks = trip.reader.BlocksInfo(local, first);
        size_t block = below(blocks.size());
        local.SetStepSelection({first, 1});
        local.SetBlockSelection(block);
        local.SetSelection(box_in(blocks[block].Count));
        results.emplace_back(GetTotalSize(blocks[block].Count), -1);
        trip.reader.Get(local, results.back().data());
    }
    trip.reader.PerformGets();
    SEE(results);
    show_blocks(trip.reader.BlocksInfo(global, below(steps)));
}

static void random_programs() {
    for (unsigned seed = 0; seed < 12; seed++) {
        dice.seed(seed);
        Dims shape(1 + below(3));
        for (size_t &length : shape)
            length = 1 + below(6);
        size_t steps = 1 + below(3);
        Trip trip("dice.bp");
        trip.out.DefineVariable<int>("global", shape);
        trip.out.DefineVariable<int>("local", {}, {}, shape);
        for (size_t step = 0; step < steps; step++)
            put_random_step(trip, shape, step);
        trip.turn();
        get_randomly(trip, shape, steps);
    }
}
