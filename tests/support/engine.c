#include "engine.h"

#include "check.h"

#include <stdlib.h>
#include <string.h>

static const char *const ability_names[ABILITY_COUNT] = {"flush", "append", "follow", "share"};
static bool lacking[ABILITY_COUNT];

const char *engine_config;

static engine_ability ability_named(const char *name) {
    for (engine_ability ability = 0; ability < ABILITY_COUNT; ability++)
        if (strcmp(name, ability_names[ability]) == 0)
            return ability;
    print_error("no ability is called %s\n", name);
    exit(2);
}

void choose_engine(int argc, char **argv) {
    if (argc < 2)
        return;
    /* Absolute, because each test moves to a folder of its own. */
    engine_config = realpath(argv[1], NULL);
    assert_non_null(engine_config);
    for (int i = 2; i < argc; i++)
        lacking[ability_named(argv[i])] = true;
}

bool engine_can(engine_ability ability) {
    return !lacking[ability];
}

void require(engine_ability ability) {
    if (!engine_can(ability))
        skip();
}
