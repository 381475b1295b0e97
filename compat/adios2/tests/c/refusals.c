/* Calls that real ADIOS2 ignores, crashes on or has and the drop-in lacks. Each must fail. */
#include "show.h"

int main(void) {
    adios2_adios *adios = adios2_init();
    adios2_io *io = adios2_declare_io(adios, "out"), *in = adios2_declare_io(adios, "in");
    adios2_bool removed = adios2_false;
    adios2_step_status status = adios2_step_status_ok;
    float data[4] = {1, 2, 3, 4};
    char *metadata = NULL, text[8];
    size_t size = 0;
    adios2_variable *half =
        adios2_define_variable(io, "half", adios2_type_float, 1, DIMS(4), DIMS(0), DIMS(2), 0);
    adios2_variable *gone =
        adios2_define_variable(io, "gone", adios2_type_float, 0, NULL, NULL, NULL, 0);
    adios2_variable *names = adios2_define_variable(io, "names", adios2_type_string, 1,
                                                    &adios2_local_value_dim, NULL, NULL, 0);
    OK(adios2_remove_variable(&removed, io, "gone"));
    CODE(adios2_store_stats_only(half, adios2_true));
    CODE(adios2_set_memory_space(half, (adios2_memory_space)2));
    CODE(adios2_set_shape(half, SIZE_MAX, DIMS(1)));
    CODE(adios2_set_parameter(io, "Profile", NULL));
    CODE(adios2_variable_min(text, names));

    adios2_engine *engine = adios2_open(io, "refusals.bp", adios2_mode_write);
    CODE(adios2_put(engine, gone, data, adios2_mode_sync));
    CODE(adios2_put_by_name(engine, "absent", data, adios2_mode_sync));
    CODE(adios2_close_by_index(engine, 1));
    OK(adios2_put(engine, half, data, adios2_mode_sync));
    OK(adios2_put(engine, names, "one", adios2_mode_sync));
    OK(adios2_put(engine, names, "two", adios2_mode_deferred));
    OK(adios2_close(engine));
    CODE(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
    printf("status: %d\n", status);

    FOUND(adios2_open_with_metadata(in, "refusals.bp", "", 0));
    engine = adios2_open(in, "refusals.bp", adios2_mode_readRandomAccess);
    CODE(adios2_engine_get_metadata(engine, &metadata, &size));
    CODE(adios2_get_by_name(engine, "absent", data, adios2_mode_sync));
    CODE(adios2_get_by_name(engine, "half", data, adios2_mode_sync));
    CODE(adios2_get_by_name(engine, "names", text, adios2_mode_sync));
    half = adios2_inquire_variable(in, "half");
    OK(adios2_set_block_selection(half, 7));
    CODE(adios2_get(engine, half, data, adios2_mode_sync));

    /* None of that has done any harm. */
    OK(adios2_set_block_selection(half, 0));
    show_data(engine, half);
    names = adios2_inquire_variable(in, "names");
    OK(adios2_set_block_selection(names, 1));
    show_data(engine, names);
    OK(adios2_close(engine));
    return adios2_finalize(adios);
}
