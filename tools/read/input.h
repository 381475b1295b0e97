/* What convert and merge check of an input before they copy it, and say of it afterwards. */
#ifndef TOOLS_INPUT_H
#define TOOLS_INPUT_H

#include "cli/patterns.h"

typedef struct input {
    const char *path;
    sw_reader *reader;
    const slice_list *steps;
    patterns *picked;
    bool allows_loss;

    /* input_check sets these. */
    sw_writer_state state;
    uint64_t length;
} input;

/* Names what a copy would lack, and then fails unless that is allowed. */
sw_status input_check(input *source, sw_error *error);

/* Fails as input_check does, for a loss that the caller has named. */
sw_status input_allow_loss(const input *source, sw_error *error);

/* Tells the user if the input was not closed. */
void input_note_unclosed(const input *source);

#endif
