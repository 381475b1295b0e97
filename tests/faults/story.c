#include "story.h"

#define CROWD_NAME_SIZE 4000

static const struct {
    const char *name;
    uint64_t rows;
} regulars[CROWD] = {
    [FIELD] = {"field", 5},
    [HELD] = {"held", 4},
    [LARGE] = {"large", MOST_ELEMENTS / COLUMNS - 2},
    [LOCAL] = {"local", 4},
    [PACKED_LZ4] = {"packed.lz4", 24},
    [PACKED_ZLIB] = {"packed.zlib", 24},
    [PACKED_ZSTD] = {"packed.zstd", 24},
    [SOMETIMES] = {"sometimes", 1},
    [TEXT] = {"text", 4},
};

static bool holds(struct take take, size_t number) {
    if (number == LARGE)
        return take.large;
    if (number == SOMETIMES)
        return mix(take.id, 0) % 2;
    return number < CROWD + (size_t)take.crowd;
}

bool describe_variable(struct take take, size_t number, struct variable *described) {
    described->type = number == TEXT ? SW_STRING : SW_UINT64;
    described->layout = number == LOCAL ? SW_LOCAL : SW_GLOBAL;
    described->seed = mix(take.id, number);
    described->rows = number < CROWD ? regulars[number].rows + take.id % 3 : 1;
    if (number < CROWD) {
        print_to(described->name, sizeof described->name, "%s", regulars[number].name);
    } else {
        memset(described->name, '.', CROWD_NAME_SIZE);
        described->name[CROWD_NAME_SIZE] = '\0';
        print_to(described->name, 32, "crowd %d %zu", take.id, number);
        described->name[strlen(described->name)] = '.';
    }
    return holds(take, number);
}

size_t variables_in(struct take take) {
    size_t count = take.crowd;
    for (size_t number = 0; number < CROWD; number++)
        count += holds(take, number);
    return count;
}

/* Smooth, so that the codecs do not store it raw. */
uint64_t number_at(const struct variable *variable, uint64_t index) {
    return variable->seed + index;
}

sw_string string_at(const struct variable *variable, uint64_t index) {
    static const char text[] = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    uint64_t bits = mix(variable->seed, index);
    return (sw_string){text + bits % 40, (bits >> 32) % 20};
}

uint64_t stamp_of(struct take take) {
    return mix(take.id, UINT64_MAX);
}

void settle(struct history *history, uint64_t steps) {
    if ((steps + history->waiting < history->steps || steps > history->steps + history->ending) &&
        steps != history->dropping_to)
        give_up("there are %" PRIu64 " steps after %" PRIu64 " were committed", steps,
                history->steps);
    history->steps = steps;
    history->durable = history->durable < steps ? history->durable : steps;
    history->waiting = history->ending = 0;
    history->dropping_to = NO_STEP;
}
