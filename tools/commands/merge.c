/* stepwell merge. The library reads the parts as one dataset, which is copied as by convert. */
#include <limits.h>

#include "print/output.h"
#include "read/dataset.h"
#include "read/input.h"
#include "write/steps.h"

static sw_status count_name(void *count, const char *name, sw_error *error) {
    (void)name;
    (void)error;
    ++*(uint64_t *)count;
    return SW_OK;
}

/* Parts whose names collide by accident, such as two packs of a "slide1.tif", would mix unseen. */
static void note_shadowed(sw_reader *whole, uint64_t names_in_parts) {
    uint64_t names = 0;
    /* What hinders the count also hinders the copy, which reports it. */
    if (visit_names(whole, "", count_name, &names, &(sw_error){0}) != SW_OK ||
        names >= names_in_parts)
        return;
    complain("later parts write again, or remove, %" PRIu64 " name%s of earlier parts",
             names_in_parts - names, plural(names_in_parts - names));
}

/* Each part is checked by itself, so that a message can name it. */
static sw_status check_part(const arguments *given, const char *path, picks *all, uint64_t *names,
                            sw_error *error) {
    OWNED(sw_reader) reader = NULL;
    TRY(sw_reader_open(path, NULL, &reader, error));
    input part = {.path = path,
                  .reader = reader,
                  .steps = all->steps,
                  .picked = &all->names,
                  .allows_loss = option(given, "allow-loss")};
    TRY(input_check(&part, error));
    input_note_unclosed(&part);
    (void)visit_names(reader, "", count_name, names, &(sw_error){0});
    return SW_OK;
}

static sw_status run_merge(const arguments *given, sw_error *error) {
    if (!option(given, "output"))
        return FAIL(error, WRONG_USAGE, "merge needs --output");
    slice_list steps;
    uint64_t names = 0;
    picks all = {.steps = &steps};
    TRY(parse_steps(":", &steps, error));
    for (int i = 0; i < given->operand_count; i++)
        TRY(check_part(given, given->operands[i], &all, &names, error));
    sw_options options = {SW_SIZED(sw_options), .parts = (const char *const *)given->operands + 1,
                          .part_count = (size_t)given->operand_count - 1};
    OWNED(sw_reader) reader = NULL;
    TRY(sw_reader_open(given->operands[0], &options, &reader, error));
    note_shadowed(reader, names);
    return copy_dataset(given, reader, copy_steps, &all, error);
}

const command merge_command = {
    .name = "merge",
    .operands = "PART...",
    .summary = "Join datasets into one, with their steps end to end",
    .details = "OUT reads as the parts do when they are opened together: a later part wins a\n"
               "name, and joined rows are numbered on. The parts are all native or all HDF5.\n"
               "Native chunks are checked and copied as they are, unless an option asks for\n"
               "another form. OUT appears only when it is whole, and can be appended to.\n",
    .examples = "  stepwell merge a.sw b.sw -o all.sw\n"
                "  stepwell merge parts/*.sw -o all.h5\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .takes_parts = true,
    .options = {{"output", 'o', TEXT("FILE"), "OUT, the dataset to make"},
                {"allow-loss", 0, FLAG, "leave out, and name, what cannot be read"},
                OUTPUT_OPTIONS("native or hdf5, whatever OUT's name")},
    .run = run_merge,
};
