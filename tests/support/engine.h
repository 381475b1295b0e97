/* The engine under test, chosen on the command line: PROGRAM [PARAMETER_FILE [LACKING]...] */
#ifndef SUPPORT_ENGINE_H
#define SUPPORT_ENGINE_H

#include <stdbool.h>

/* What an engine may lack. The build states this beforehand, so that an engine which loses an
 * ability fails its tests instead of skipping them. */
typedef enum engine_ability {
    CAN_FLUSH,            /* "flush": a step may exceed the buffer */
    CAN_APPEND,           /* "append": SW_APPEND and restart_at */
    CAN_FOLLOW,           /* "follow": reading while a writer is open, or after it was killed */
    CAN_SHARE_ATTRIBUTES, /* "share": steps share a variable's unchanged attributes */
    ABILITY_COUNT
} engine_ability;

/* The parameter file that open_writer and open_reader use, or NULL. */
extern const char *engine_config;

void choose_engine(int argc, char **argv);
bool engine_can(engine_ability ability);

/* Skips the running test if the engine lacks the ability. */
void require(engine_ability ability);

#endif
