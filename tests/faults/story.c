#include "story.h"

#include "kernels/kernels.h"

#define CROWD_NAME_SIZE 4000

static const struct {
    const char *name;
    uint64_t rows;
} regulars[CROWD] = {
    [FIELD] = {"field", 5},
    [HELD] = {"held", 4},
    [JOINED] = {"joined", 2},
    [LARGE] = {"large", MOST_ELEMENTS / COLUMNS - 2},
    [LOCAL] = {"local", 4},
    [PACKED_LZ4] = {"packed.lz4", 24},
    [PACKED_ZLIB] = {"packed.zlib", 24},
    [PACKED_ZSTD] = {"packed.zstd", 24},
    [SOMETIMES] = {"sometimes", 1},
    [TEXT] = {"text", 4},
};

static bool holds(struct take take, size_t number) {
    if (take.ranks == 0)
        return false;
    if (number == JOINED)
        return take.joins;
    if (number == LARGE)
        return take.large;
    if (number == SOMETIMES)
        return mix(take.id, 0) % 2;
    return number < CROWD + (size_t)take.crowd;
}

bool describe_variable(struct take take, size_t number, struct variable *described) {
    described->type = number == TEXT ? SW_STRING : SW_UINT64;
    described->layout = number == LOCAL ? SW_LOCAL : number == JOINED ? SW_JOINED : SW_GLOBAL;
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

uint64_t next_row(const struct take *takes, uint64_t steps) {
    struct variable joined;
    for (; steps > 0; steps--)
        if (describe_variable(takes[steps - 1], JOINED, &joined))
            return takes[steps - 1].first_row + joined.rows;
    return 0;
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

/* With calls that the seam leaves alone. */
static uint64_t stored_uuid(void) {
    uint64_t copy[64];
    uint64_t uuid = 0;
    FILE *header = fopen(DATASET "/header", "rb");
    for (long offset = 0; header && offset <= 4096; offset += 4096)
        if (fseek(header, offset, SEEK_SET) == 0 && fread(copy, sizeof copy, 1, header) == 1 &&
            copy[63] == swi_hash((sw_string){(const char *)copy, 504}, 0))
            uuid = copy[2];
    REQUIRE(!header || fclose(header) == 0);
    return uuid;
}

void begin_replacement(struct history *history) {
    history->old = (struct replaced){.uuid = history->exists ? stored_uuid() : 0,
                                     .steps = history->steps,
                                     .waiting = history->waiting,
                                     .ending = history->ending,
                                     .durable = history->durable,
                                     .unsafe = history->unsafe,
                                     .drop_limit = history->drop_limit,
                                     .rewound_at = history->rewound_at};
    memcpy(history->old.takes, history->takes, sizeof history->takes);
    history->dropping_to = 0;
    settle(history, 0);
}

void settle_replacement(struct history *history) {
    const struct replaced *old = &history->old;
    uint64_t uuid = old->uuid ? stored_uuid() : 0;
    if (uuid != 0 && uuid != old->uuid) {
        REQUIRE(old->may_be_gone);
        /* The old one goes only for a step that is safe. */
        history->steps = history->durable = history->ending > 0;
        history->ending -= history->steps;
        history->dropping_to = NO_STEP;
    } else if (old->uuid) {
        history->steps = old->steps;
        history->waiting = old->waiting;
        history->ending = old->ending;
        history->durable = old->durable;
        history->unsafe = old->unsafe;
        history->drop_limit = old->drop_limit;
        history->rewound_at = old->rewound_at;
        history->dropping_to = NO_STEP;
        memcpy(history->takes, old->takes, sizeof history->takes);
    }
    history->old.uuid = 0;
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
    if (history->drop_limit >= steps)
        history->drop_limit = steps - (steps > 0);
    if (steps == 0)
        history->rewound_at = 0;
}

uint64_t check_first_step(const struct history *history, uint64_t first) {
    if (first > history->drop_limit)
        give_up("steps are dropped up to %" PRIu64 ", not %" PRIu64, first, history->drop_limit);
    return first == 0 ? 0 : first + (first > history->rewound_at ? RETAINED : 1);
}
