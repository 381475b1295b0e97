/* With an argument, prints that dataset's variables and attributes. Without, writes in.bp. */
#include "../c/show.h"

static void write_rows(adios2_io *io) {
    int16_t rows[24];
    for (int16_t i = 0; i < 24; i++)
        rows[i] = i;
    adios2_engine *engine = adios2_open(io, "in.bp", adios2_mode_write);
    MADE(adios2_define_variable(io, "rows", adios2_type_int16_t, 3, DIMS(2, 3, 4), DIMS(0, 0, 0),
                                DIMS(2, 3, 4), adios2_constant_dims_true));
    MADE(adios2_define_variable(io, "text", adios2_type_string, 0, NULL, NULL, NULL,
                                adios2_constant_dims_true));
    OK(adios2_put_by_name(engine, "rows", rows, adios2_mode_deferred));
    OK(adios2_put_by_name(engine, "text", "two words", adios2_mode_deferred));
    OK(adios2_close(engine));
}

static void show_all(adios2_io *io, const char *path) {
    adios2_engine *engine = adios2_open(io, path, adios2_mode_readRandomAccess);
    adios2_variable **variables = NULL;
    adios2_attribute **attributes = NULL;
    size_t count = 0;
    OK(adios2_inquire_all_variables(&variables, &count, io));
    for (size_t i = 0; i < count; i++) {
        show_variable(variables[i]);
        show_data(engine, variables[i]);
    }
    show_blocks(engine, adios2_inquire_variable(io, "columns"), 0, 1);
    OK(adios2_inquire_all_attributes(&attributes, &count, io));
    for (size_t i = 0; i < count; i++)
        show_attribute(attributes[i]);
    free(variables);
    free(attributes);
    OK(adios2_close(engine));
}

int main(int argc, char **argv) {
    adios2_adios *adios = adios2_init();
    adios2_io *io = adios2_declare_io(adios, "io");
    if (argc > 1)
        show_all(io, argv[1]);
    else
        write_rows(io);
    return adios2_finalize(adios);
}
