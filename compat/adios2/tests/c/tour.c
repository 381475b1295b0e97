/* Uses the C API as applications do, with BP4 and with BP5, and prints all that it sees into
 * seen.RANK. That must be the same on real ADIOS2 and on the drop-in. */
#include "show.h"

static adios2_adios *adios;
static const char *engine_type;
static int is_bp5;
static size_t rank = 0, ranks = 1;

static adios2_io *declare(const char *name) {
    adios2_io *io = adios2_declare_io(adios, name);
    OK(adios2_set_engine(io, engine_type));
    return io;
}

static adios2_engine *open_at(adios2_io *io, const char *name, adios2_mode mode) {
    char path[64];
    (void)snprintf(path, sizeof path, "%s-%s.bp", name, engine_type);
#if ADIOS2_USE_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    adios2_engine *engine = adios2_open(io, path, mode);
    MADE(engine);
    return engine;
}

static adios2_variable *define(adios2_io *io, const char *name, adios2_type type, size_t ndims,
                               const size_t *shape, const size_t *start, const size_t *count) {
    adios2_variable *variable = adios2_define_variable(io, name, type, ndims, shape, start, count,
                                                       adios2_constant_dims_false);
    MADE(variable);
    return variable;
}

static int begin(adios2_engine *engine, adios2_step_mode mode) {
    adios2_step_status status = adios2_step_status_other_error;
    OK(adios2_begin_step(engine, mode, -1, &status));
    printf("step status: %d\n", status);
    return status == adios2_step_status_ok;
}

static void show_engine(adios2_engine *engine) {
    size_t inside = 9, step = 99;
    adios2_mode mode = adios2_mode_undefined;
    OK(adios2_engine_openmode(&mode, engine));
    OK(adios2_between_step_pairs(&inside, engine));
    OK(adios2_current_step(&step, engine));
    /* BP4's writer says that it is never inside a step. */
    printf("engine: mode %d inside %zu step %zu\n", mode, is_bp5 ? inside : 0, step);
}

static void types(void) {
    adios2_io *io = declare("out");
    adios2_engine *engine = open_at(io, "types", adios2_mode_write);
    SHOW_TEXT(adios2_engine_name, engine);
    SHOW_TEXT(adios2_engine_get_type, engine);
    for (adios2_type type = adios2_type_float; type <= adios2_type_long_double; type++) {
        char array[16], value[16];
        long double data[6] = {0};
        (void)snprintf(array, sizeof array, "array%02d", type);
        (void)snprintf(value, sizeof value, "value%02d", type);
        for (size_t i = 0; i < 6; i++)
            set_number(type, data, i, 7 * (int)i - 8);
        define(io, array, type, 1, DIMS(3 * ranks), DIMS(3 * rank), DIMS(3));
        define(io, value, type, 0, NULL, NULL, NULL);
        OK(adios2_put_by_name(engine, array, data, adios2_mode_sync));
        OK(adios2_put_by_name(engine, value, data, adios2_mode_sync));
        if (parts_of(type) == 1) {
            MADE(adios2_define_attribute(io, value, type, data));
            MADE(adios2_define_variable_attribute_array(io, "three", type, data, 3, array, "/"));
        }
    }
    OK(adios2_put(engine, define(io, "text", adios2_type_string, 0, NULL, NULL, NULL),
                  " two words ", adios2_mode_deferred));
    MADE(adios2_define_variable_attribute(io, "unit", adios2_type_string, "m/s", "text", "::"));
    MADE(adios2_define_attribute_array(io, "words", adios2_type_string,
                                       ((const char *[]){"one", "", "thr ee"}), 3));
    if (is_bp5) /* BP4 makes a single value of it. */
        MADE(adios2_define_attribute_array(io, "one", adios2_type_int32_t, (int32_t[]){5}, 1));
    OK(adios2_close(engine));

    io = declare("in");
    engine = open_at(io, "types", adios2_mode_readRandomAccess);
    SHOW_TEXT(adios2_engine_get_type, engine);
    adios2_variable **variables = NULL;
    adios2_attribute **attributes = NULL;
    size_t count = 0;
    OK(adios2_inquire_all_variables(&variables, &count, io));
    for (size_t i = 0; i < count; i++) {
        adios2_type type = adios2_type_unknown;
        OK(adios2_variable_type(&type, variables[i]));
        show_variable(variables[i]);
        show_data(engine, variables[i]);
        if (type != adios2_type_string && type != adios2_type_long_double && parts_of(type) == 1)
            show_extremes(variables[i]);
    }
    OK(adios2_inquire_all_attributes(&attributes, &count, io));
    for (size_t i = 0; i < count; i++)
        show_attribute(attributes[i]);
    FOUND(adios2_inquire_variable_attribute(io, "unit", "text", "::"));
    FOUND(adios2_inquire_variable_attribute(io, "unit", "text", "/"));
    char text[16] = "###############";
    CODE(adios2_get_string(engine, adios2_inquire_variable(io, "text"), NULL, &count));
    CODE(adios2_get_string(engine, variables[0], text, &count));
    OK(adios2_get_by_name(engine, "text", text, adios2_mode_deferred));
    printf("text: %zu [%s]\n", count, text);
    free(variables);
    free(attributes);
    OK(adios2_close(engine));
}

static const char *const kinds[] = {"grid", "growing", "local", "each", "joined", "odd", "label"};

static void write_steps(adios2_mode mode, size_t first, size_t end) {
    adios2_io *io = declare("out");
    adios2_type type = adios2_type_int32_t;
    adios2_variable *grid =
        define(io, "grid", type, 2, DIMS(2 * ranks, 3), DIMS(2 * rank, 0), DIMS(2, 3));
    adios2_variable *growing = define(io, "growing", type, 1, DIMS(1), DIMS(0), DIMS(1));
    adios2_variable *local = define(io, "local", type, 1, NULL, NULL, DIMS(1));
    define(io, "each", type, 1, &adios2_local_value_dim, NULL, NULL);
    define(io, "joined", type, 2, DIMS(SIZE_MAX - 1, 2), NULL, DIMS(rank + 1, 2));
    define(io, "odd", type, 0, NULL, NULL, NULL);
    define(io, "label", adios2_type_string, 0, NULL, NULL, NULL);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        show_variable(adios2_inquire_variable(io, kinds[i]));
    OK(adios2_set_memory_selection(grid, 2, DIMS(1, 1), DIMS(4, 5)));
    adios2_engine *engine = open_at(io, "steps", mode);
    for (size_t step = first; step < end; step++) {
        int32_t data[20];
        for (size_t i = 0; i < 20; i++)
            data[i] = (int32_t)(1000 * step + 100 * rank + i);
        begin(engine, adios2_step_mode_append);
        if (mode == adios2_mode_write)
            show_engine(engine);
        OK(adios2_put(engine, grid, data, adios2_mode_deferred));
        OK(adios2_set_shape(growing, 1, DIMS((step + 1) * ranks)));
        OK(adios2_set_selection(growing, 1, DIMS(0), DIMS(0)));
        OK(adios2_put(engine, growing, NULL, adios2_mode_deferred));
        OK(adios2_set_selection(growing, 1, DIMS((step + 1) * rank), DIMS(step + 1)));
        OK(adios2_put(engine, growing, data, adios2_mode_deferred));
        for (size_t block = 0; block < 2; block++) {
            OK(adios2_set_selection(local, 1, NULL, DIMS(1 + block + step)));
            OK(adios2_put(engine, local, data + block, adios2_mode_deferred));
        }
        OK(adios2_perform_puts(engine));
        OK(adios2_put_by_name(engine, "each", data + 7, adios2_mode_deferred));
        OK(adios2_put_by_name(engine, "joined", data, adios2_mode_sync));
        if (step % 2 && rank == 0)
            OK(adios2_put_by_name(engine, "odd", data + 9, adios2_mode_sync));
        if (rank == 0)
            OK(adios2_put_by_name(engine, "label", &"abcdef"[step], adios2_mode_deferred));
        OK(adios2_perform_data_write(engine));
        OK(adios2_end_step(engine));
    }
    OK(adios2_close(engine));
    OK(adios2_remove_all_ios(adios));
}

/* ADIOS2 does not select all of a joined array by itself. */
static void select_joined(adios2_io *io) {
    size_t shape[2] = {0};
    adios2_variable *joined = adios2_inquire_variable(io, "joined");
    OK(adios2_variable_shape(shape, joined));
    OK(adios2_set_selection(joined, 2, DIMS(0, 0), shape));
}

static void streaming(void) {
    write_steps(adios2_mode_write, 0, 3);
    write_steps(adios2_mode_append, 3, 4);
    adios2_io *io = declare("in");
    adios2_engine *engine = open_at(io, "steps", adios2_mode_read);
    size_t count = 0;
    OK(adios2_steps(&count, engine));
    printf("steps: %zu\n", count);
    for (size_t step = 0; begin(engine, adios2_step_mode_read); step++) {
        show_engine(engine);
        char **names = adios2_available_variables(io, &count);
        show_names("variables", names, count);
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
            adios2_variable *variable = adios2_inquire_variable(io, kinds[i]);
            if (!variable)
                continue;
            if (strcmp(kinds[i], "joined") == 0)
                select_joined(io);
            if (strcmp(kinds[i], "local") == 0)
                OK(adios2_set_block_selection(variable, 2 * rank + 1));
            if (is_bp5 || step == 0)
                show_variable(variable);
            if (is_bp5)
                show_steps(variable);
            if (is_bp5 || step == 0)
                show_data(engine, variable);
            show_blocks(engine, variable, step, is_bp5);
        }
        int32_t padded[12] = {0}, corner[1] = {0};
        adios2_variable *grid = adios2_inquire_variable(io, "grid");
        show_extremes(grid);
        OK(adios2_set_selection(grid, 2, DIMS(2 * ranks - 1, 2), DIMS(1, 1)));
        OK(adios2_get(engine, grid, corner, adios2_mode_deferred));
        show_numbers("before the step ends", adios2_type_int32_t, corner, 1);
        if (step == 3) {
            OK(adios2_set_selection(grid, 2, DIMS(0, 1), DIMS(2, 2)));
            OK(adios2_set_memory_selection(grid, 2, DIMS(1, 1), DIMS(3, 4)));
            OK(adios2_get(engine, grid, padded, adios2_mode_deferred));
        }
        OK(adios2_end_step(engine));
        show_numbers("corner", adios2_type_int32_t, corner, 1);
        show_numbers("padded", adios2_type_int32_t, padded, 12);
    }
    OK(adios2_close(engine));
}

static void random_access(void) {
    adios2_io *io = declare("in");
    adios2_engine *engine = open_at(io, "steps", adios2_mode_readRandomAccess);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        adios2_variable *variable = adios2_inquire_variable(io, kinds[i]);
        if (is_bp5)
            show_steps(variable);
        OK(adios2_set_step_selection(variable, 1, 1));
        if (strcmp(kinds[i], "joined") == 0)
            select_joined(io);
        if (strcmp(kinds[i], "local") == 0)
            OK(adios2_set_block_selection(variable, 1));
        if (strcmp(kinds[i], "growing") == 0)
            OK(adios2_set_selection(variable, 1, DIMS(0), DIMS(2 * ranks)));
        show_variable(variable);
        show_data(engine, variable);
        show_blocks(engine, variable, 1, is_bp5);
    }
    adios2_variable *grid = adios2_inquire_variable(io, "grid");
    show_extremes(grid);
    OK(adios2_set_step_selection(grid, 1, 3));
    OK(adios2_set_selection(grid, 2, DIMS(1, 1), DIMS(1, 2)));
    show_data(engine, grid);
    OK(adios2_set_step_selection(adios2_inquire_variable(io, "odd"), 0, 2));
    show_data(engine, adios2_inquire_variable(io, "odd"));
    OK(adios2_close(engine));
}

/* BP4 takes a deferred put's data when the step ends, and BP5 takes a small one's at once. */
static void timing(void) {
    adios2_io *io = declare("out");
    adios2_engine *engine = open_at(io, "timing", adios2_mode_write);
    const char *const names[] = {"deferred", "sync", "performed"};
    double data[3][2] = {{1, 1}, {1, 1}, {1, 1}};
    begin(engine, adios2_step_mode_append);
    for (int i = 2; i >= 0; i--) {
        define(io, names[i], adios2_type_double, 1, DIMS(2 * ranks), DIMS(2 * rank), DIMS(2));
        OK(adios2_put_by_name(engine, names[i], data[i],
                              i == 1 ? adios2_mode_sync : adios2_mode_deferred));
        if (i == 2)
            OK(adios2_perform_puts(engine));
        data[i][1] = 2;
    }
    OK(adios2_end_step(engine));
    OK(adios2_flush(engine));
    OK(adios2_flush_all_engines(io));
    OK(adios2_flush_all(adios));
    OK(adios2_close_by_index(engine, -1));
    io = declare("in");
    engine = open_at(io, "timing", adios2_mode_readRandomAccess);
    for (int i = 0; i < 3; i++)
        show_data(engine, adios2_inquire_variable(io, names[i]));
    OK(adios2_close(engine));
}

static void column_major(void) {
    adios2_io *io = adios2_declare_io_order(adios, "out", adios2_arrayordering_columnmajor);
    OK(adios2_set_engine(io, engine_type));
    adios2_engine *engine = open_at(io, "columns", adios2_mode_write);
    OK(adios2_put(
        engine,
        define(io, "a", adios2_type_int8_t, 2, DIMS(3, 2 * ranks), DIMS(0, 2 * rank), DIMS(3, 2)),
        (int8_t[]){1, 2, 3, 4, 5, 6}, adios2_mode_sync));
    OK(adios2_close(engine));
    for (int order = 0; order < 3; order++) {
        io = adios2_declare_io_order(adios, &"xyz"[order], (adios2_arrayordering)order);
        engine = open_at(io, "columns", adios2_mode_readRandomAccess);
        adios2_variable *variable = adios2_inquire_variable(io, "a");
        show_variable(variable);
        OK(adios2_set_selection(variable, 2, DIMS(1, 0), DIMS(1, 2)));
        show_data(engine, variable);
        show_blocks(engine, variable, 0, is_bp5);
        OK(adios2_close(engine));
    }
}

static void operators(void) {
    adios2_io *io = declare("out");
    adios2_operator *zfp = adios2_define_operator(adios, "lossy", "zfp");
    adios2_operator *bzip2 = adios2_define_operator(adios, "exact", "bzip2");
    SHOW_TEXT(adios2_operator_type, adios2_inquire_operator(adios, "exact"));
    FOUND(adios2_inquire_operator(adios, "absent"));
    FOUND(adios2_define_operator(adios, "exact", "bzip2"));
    const char *const names[] = {"lossy", "exact", "removed"};
    double data[1000], back[1000];
    size_t index = 9;
    for (int i = 0; i < 1000; i++)
        data[i] = i * i / 7.0;
    adios2_engine *engine = open_at(io, "operators", adios2_mode_write);
    for (int i = 0; i < 3; i++) {
        adios2_variable *variable = define(io, names[i], adios2_type_double, 1, DIMS(1000 * ranks),
                                           DIMS(1000 * rank), DIMS(1000));
        OK(i == 1 ? adios2_add_operation(&index, variable, bzip2, "", "")
                  : adios2_add_operation(&index, variable, zfp, "accuracy", "100"));
        printf("operation: %zu\n", index);
        if (i == 0)
            OK(adios2_set_operation_parameter(variable, index, "accuracy", "0.01"));
        CODE(adios2_set_operation_parameter(variable, 5, "accuracy", "1"));
        if (i == 2)
            OK(adios2_remove_operations(variable));
        OK(adios2_put(engine, variable, data, adios2_mode_sync));
    }
    float ones[] = {1, 1, 1, 1};
    adios2_variable *rated =
        define(io, "rated", adios2_type_float, 1, DIMS(4 * ranks), DIMS(4 * rank), DIMS(4));
    OK(adios2_add_operation(&index, rated, zfp, "rate", "8"));
    OK(adios2_put(engine, rated, ones, adios2_mode_sync));
    OK(adios2_close(engine));
    io = declare("in");
    engine = open_at(io, "operators", adios2_mode_readRandomAccess);
    show_data(engine, adios2_inquire_variable(io, "rated"));
    for (int i = 0; i < 3; i++) {
        int exact = 1, near = 1;
        adios2_variable *variable = adios2_inquire_variable(io, names[i]);
        OK(adios2_set_block_selection(variable, rank));
        OK(adios2_get(engine, variable, back, adios2_mode_sync));
        for (int k = 0; k < 1000; k++) {
            exact &= back[k] == data[k];
            near &= back[k] - data[k] <= 0.01 && data[k] - back[k] <= 0.01;
        }
        printf("%s: exact %d near %d\n", names[i], exact, near);
    }
    OK(adios2_close(engine));
}

static void settings(void) {
    adios2_bool result = adios2_false;
    size_t index = 9;
    for (int i = 0; i < 2; i++) {
        adios2_io *io = adios2_declare_io(adios, i ? "configured" : "plain");
        OK(adios2_in_config_file(&result, io));
        printf("in the file: %d\n", result);
        SHOW_TEXT(adios2_engine_type, io);
        SHOW_TEXT(adios2_get_parameter, io, "NumAggregators");
    }
    adios2_io *io = adios2_at_io(adios, "plain");
    OK(adios2_set_parameter(io, "Profile", "Off"));
    OK(adios2_set_parameters(io, "Threads=2, CollectiveMetadata = OFF"));
    SHOW_TEXT(adios2_get_parameter, io, "Profile");
    SHOW_TEXT(adios2_get_parameter, io, "CollectiveMetadata");
    CODE(adios2_set_parameters(io, "no equals sign"));
    OK(adios2_clear_parameters(io));
    SHOW_TEXT(adios2_get_parameter, io, "Threads");
    OK(adios2_add_transport(&index, io, "File"));
    CODE(adios2_set_transport_parameter(io, index, "Library", "POSIX"));
    CODE(adios2_set_transport_parameter(io, index + 1, "Library", "POSIX"));
    OK(adios2_set_transport_parameter(io, index, "Library", "fstream"));
    OK(adios2_set_parameters(io, "ProfileUnits=Microseconds, substreams=4"));
    OK(adios2_set_engine(io, ""));
    adios2_engine *engine = open_at(io, "settings", adios2_mode_write);
    SHOW_TEXT(adios2_engine_type, io);
    SHOW_TEXT(adios2_engine_get_type, engine);
    printf("same engine: %d\n",
           adios2_get_engine(io, is_bp5 ? "settings-BP5.bp" : "settings-BP4.bp") == engine);
    FOUND(adios2_get_engine(io, "absent"));
    adios2_variable *variable = define(io, "x", adios2_type_float, 1, DIMS(2), DIMS(0), DIMS(2));
    for (int i = 0; i < 2; i++) {
        adios2_memory_space space = (adios2_memory_space)9;
        OK(adios2_get_memory_space(&space, variable));
        OK(adios2_variable_shape_with_memory_space(&index, variable, adios2_memory_space_host));
        printf("memory space: %d, shape %zu\n", space, index);
        OK(adios2_set_memory_space(variable, adios2_memory_space_host));
    }
    OK(adios2_lock_writer_definitions(engine));
    OK(adios2_enter_computation_block(adios));
    OK(adios2_exit_computation_block(adios));
    OK(adios2_close(engine));
    for (int i = 0; i < 2; i++) {
        OK(adios2_remove_io(&result, adios, "plain"));
        printf("removed: %d\n", result);
    }
}

static void groups(void) {
    adios2_io *io = declare("out");
    const char *const names[] = {"top", "/a/x", "/a/y", "/a/b/z", "/ab/w", "c/d"};
    for (int i = 0; i < 6; i++)
        define(io, names[i], adios2_type_float, 0, NULL, NULL, NULL);
    MADE(adios2_define_variable_attribute(io, "unit", adios2_type_string, "m", "/a/x", "/"));
    MADE(adios2_define_attribute(io, "/a/note", adios2_type_string, "n"));
    MADE(adios2_define_attribute(io, "/a/e/note", adios2_type_string, "n"));
    const char *const prefixes[] = {"", "/", "/a", "/a/", "/a/x/", "c/"};
    for (int i = 0; i < 6; i++) {
        adios2_variable **variables = NULL;
        adios2_attribute **attributes = NULL;
        char **subgroups = NULL;
        size_t count = 0;
        printf("group [%s]\n", prefixes[i]);
        OK(adios2_inquire_group_variables(&variables, prefixes[i], &count, io));
        for (size_t k = 0; k < count; k++)
            SHOW_TEXT(adios2_variable_name, variables[k]);
        OK(adios2_inquire_group_attributes(&attributes, prefixes[i], &count, io));
        for (size_t k = 0; k < count; k++)
            SHOW_TEXT(adios2_attribute_name, attributes[k]);
        OK(adios2_inquire_subgroups(&subgroups, prefixes[i], &count, io));
        show_names("subgroups", subgroups, count);
        free(variables);
        free(attributes);
    }
    for (int i = 0; i < 3; i++) {
        adios2_bool variable = adios2_false, attribute = adios2_false;
        size_t count = 0;
        OK(i < 2 ? adios2_remove_variable(&variable, io, "top") : adios2_remove_all_variables(io));
        OK(i < 2 ? adios2_remove_attribute(&attribute, io, "/a/note")
                 : adios2_remove_all_attributes(io));
        printf("removed: %d %d\n", variable, attribute);
        char **left = adios2_available_variables(io, &count);
        show_names("variables", left, count);
        left = adios2_available_attributes(io, &count);
        show_names("attributes", left, count);
    }
}

static void mistakes(void) {
    adios2_io *io = declare("out");
    adios2_step_status status = adios2_step_status_ok;
    float data[64] = {0};
    size_t size = 0;
    adios2_variable *fixed = adios2_define_variable(io, "fixed", adios2_type_float, 1, DIMS(4),
                                                    DIMS(0), DIMS(4), adios2_constant_dims_true);
    adios2_variable *loose = define(io, "loose", adios2_type_float, 1, DIMS(4), DIMS(0), DIMS(4));
    adios2_variable *value = define(io, "value", adios2_type_float, 0, NULL, NULL, NULL);
    FOUND(adios2_declare_io(adios, "out"));
    FOUND(adios2_at_io(adios, "absent"));
    FOUND(adios2_define_variable(io, "fixed", adios2_type_float, 0, NULL, NULL, NULL, 0));
    FOUND(adios2_define_variable(io, "typeless", adios2_type_unknown, 0, NULL, NULL, NULL, 0));
    FOUND(adios2_inquire_variable(io, "absent"));
    FOUND(adios2_define_attribute(io, "a", adios2_type_string, "first"));
    FOUND(adios2_define_attribute(io, "a", adios2_type_string, "first"));
    FOUND(adios2_define_attribute(io, "a", adios2_type_string, "second"));
    FOUND(adios2_define_attribute_array(io, "b", adios2_type_float, data, 0));
    FOUND(adios2_define_variable_attribute(io, "c", adios2_type_float, data, "absent", "/"));
    CODE(adios2_set_shape(fixed, 1, DIMS(8)));
    CODE(adios2_set_shape(value, 1, DIMS(8)));
    CODE(adios2_set_selection(fixed, 1, DIMS(0), DIMS(2)));
    CODE(adios2_set_selection(value, 1, DIMS(0), DIMS(1)));
    CODE(adios2_set_selection(loose, 2, DIMS(0, 0), DIMS(1, 1)));
    CODE(adios2_set_selection(loose, 1, DIMS(0), NULL));
    CODE(adios2_set_memory_selection(loose, 1, DIMS(0), DIMS(2)));
    CODE(adios2_set_step_selection(loose, 0, 0));
    CODE(adios2_variable_name(NULL, NULL, loose));
    CODE(adios2_variable_ndims(&size, NULL));
    CODE(adios2_end_step(NULL));
    CODE(adios2_set_engine(NULL, "BP5"));
    CODE(adios2_finalize(NULL));
    FOUND(adios2_open(declare("none"), "absent.bp", adios2_mode_readRandomAccess));
    if (ranks == 1) /* BP5 fails on one rank, and hangs on the others. */
        FOUND(adios2_open(io, "modeless.bp", adios2_mode_undefined));

    adios2_engine *engine = open_at(io, "mistakes", adios2_mode_write);
    begin(engine, adios2_step_mode_append);
    if (is_bp5)
        CODE(adios2_begin_step(engine, adios2_step_mode_append, -1, &status));
    CODE(adios2_put(engine, NULL, data, adios2_mode_sync));
    CODE(adios2_put(engine, fixed, NULL, adios2_mode_sync));
    CODE(adios2_put(engine, fixed, data, adios2_mode_read));
    CODE(adios2_get(engine, fixed, data, adios2_mode_sync));
    if (rank == 0)
        OK(adios2_put(engine, fixed, data, adios2_mode_sync));
    OK(adios2_end_step(engine));
    if (is_bp5)
        CODE(adios2_end_step(engine));
    OK(adios2_close(engine));

    io = declare("in");
    engine = open_at(io, "mistakes", adios2_mode_readRandomAccess);
    fixed = adios2_inquire_variable(io, "fixed");
    CODE(adios2_put(engine, fixed, data, adios2_mode_sync));
    CODE(adios2_get(engine, fixed, NULL, adios2_mode_sync));
    if (is_bp5)
        CODE(adios2_begin_step(engine, adios2_step_mode_read, -1, &status));
    OK(adios2_set_step_selection(fixed, 0, 2));
    CODE(adios2_get(engine, fixed, data, adios2_mode_sync));
    OK(adios2_set_step_selection(fixed, 0, 1));
    OK(adios2_set_block_selection(fixed, 7));
    if (!is_bp5)
        CODE(adios2_get(engine, fixed, data, adios2_mode_sync));
    OK(adios2_close(engine));
}

static void null_engine(void) {
    adios2_io *io = adios2_declare_io(adios, "out");
    OK(adios2_set_engine(io, "NULL"));
    adios2_engine *engine = open_at(io, "null", adios2_mode_write);
    SHOW_TEXT(adios2_engine_get_type, engine);
    begin(engine, adios2_step_mode_append);
    OK(adios2_put(engine, define(io, "x", adios2_type_float, 0, NULL, NULL, NULL), (float[]){1},
                  adios2_mode_deferred));
    CODE(adios2_put(engine, define(io, "y", adios2_type_float, 1, NULL, NULL, DIMS(8)), NULL,
                    adios2_mode_deferred));
    OK(adios2_end_step(engine));
    OK(adios2_close(engine));
    io = adios2_declare_io(adios, "in");
    OK(adios2_set_engine(io, "null"));
    engine = open_at(io, "null", adios2_mode_read);
    for (int i = 0; i < 2; i++) {
        size_t step = 9;
        begin(engine, adios2_step_mode_read);
        FOUND(adios2_inquire_variable(io, "x"));
        OK(adios2_current_step(&step, engine));
        printf("step: %zu\n", step);
        CODE(adios2_perform_gets(engine));
        CODE(adios2_end_step(engine));
    }
    OK(adios2_close(engine));
}

/* What small programs do: no steps, a block put twice, nothing but attributes, no close. */
static void shortcuts(void) {
    adios2_io *io = declare("out");
    size_t count = 9;
    adios2_variable *twice =
        define(io, "twice", adios2_type_int8_t, 1, DIMS(2 * ranks), DIMS(2 * rank), DIMS(2));
    define(io, "unused", adios2_type_int8_t, 0, NULL, NULL, NULL);
    MADE(adios2_define_variable_attribute(io, "unit", adios2_type_string, "m", "unused", "/"));
    adios2_engine *engine = open_at(io, "bare", adios2_mode_write);
    OK(adios2_close(engine));
    engine = open_at(io, "twice", adios2_mode_write);
    for (int i = 0; i < 2; i++)
        OK(adios2_put(engine, twice, (int8_t[]){3, 4}, adios2_mode_sync));
    /* The last rank has all of this one, and the others' empty blocks still count. */
    size_t own = rank + 1 == ranks ? 2 : 0;
    OK(adios2_put(engine, define(io, "lopsided", adios2_type_int8_t, 1, DIMS(2), DIMS(0), &own),
                  (int8_t[]){5, 6}, adios2_mode_sync));
    OK(adios2_close(engine));

    io = declare("bare");
    engine = open_at(io, "bare", adios2_mode_readRandomAccess);
    OK(adios2_steps(&count, engine));
    printf("steps: %zu\n", count);
    char **names = adios2_available_attributes(io, &count);
    show_names("attributes", names, count);
    OK(adios2_close(engine));

    io = declare("in");
    engine = open_at(io, "twice", adios2_mode_readRandomAccess);
    twice = adios2_inquire_variable(io, "twice");
    show_data(engine, twice);
    show_blocks(engine, twice, 0, is_bp5);
    show_blocks(engine, adios2_inquire_variable(io, "lopsided"), 0, is_bp5);
    for (int i = 0; i < 2; i++) {
        adios2_bool removed = adios2_false;
        open_at(declare("open"), "open", adios2_mode_write);
        OK(adios2_remove_io(&removed, adios, "open"));
    }
}

/* A reader follows a writer that is still open. */
static void following(void) {
    adios2_io *out = declare("out"), *in = declare("in");
    adios2_variable *variable = define(out, "x", adios2_type_int64_t, 0, NULL, NULL, NULL);
    adios2_engine *writer = open_at(out, "live", adios2_mode_write), *reader = NULL;
    for (int64_t step = 0; step < 2; step++) {
        adios2_step_status status = adios2_step_status_ok;
        begin(writer, adios2_step_mode_append);
        OK(adios2_put(writer, variable, &step, adios2_mode_sync));
        OK(adios2_end_step(writer));
        reader = reader ? reader : open_at(in, "live", adios2_mode_read);
        begin(reader, adios2_step_mode_read);
        show_data(reader, adios2_inquire_variable(in, "x"));
        OK(adios2_end_step(reader));
        OK(adios2_begin_step(reader, adios2_step_mode_read, 0, &status));
        printf("without waiting: %d\n", status);
    }
    OK(adios2_close(writer));
    begin(reader, adios2_step_mode_read);
    OK(adios2_close(reader));
}

#if ADIOS2_USE_MPI
static void own_communicator(void) {
    char path[32];
    (void)snprintf(path, sizeof path, "rank%zu-%s.bp", rank, engine_type);
    adios2_io *out = declare("out"), *in = declare("in");
    adios2_engine *engine = adios2_open_new_comm(out, path, adios2_mode_write, MPI_COMM_SELF);
    OK(adios2_put(engine,
                  define(out, "rank", adios2_type_uint64_t, 1, &adios2_local_value_dim, NULL, NULL),
                  &rank, adios2_mode_sync));
    OK(adios2_close(engine));
    engine = adios2_open_new_comm(in, path, adios2_mode_readRandomAccess, MPI_COMM_SELF);
    show_data(engine, adios2_inquire_variable(in, "rank"));
    OK(adios2_close(engine));
}
#endif

static void visit(const char *name, void (*part)(void)) {
    printf("== %s %s\n", engine_type, name);
#if ADIOS2_USE_MPI
    adios = adios2_init_config("adios2.xml", MPI_COMM_WORLD);
#else
    adios = adios2_init_config("adios2.xml");
#endif
    part();
    OK(adios2_finalize(adios));
    (void)fflush(stdout);
}

#define VISIT(part) visit(#part, part)

int main(void) {
#if ADIOS2_USE_MPI
    int number = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &number);
    rank = (size_t)number;
    MPI_Comm_size(MPI_COMM_WORLD, &number);
    ranks = (size_t)number;
#endif
    char path[32];
    (void)snprintf(path, sizeof path, "seen.%zu", rank);
    if (!freopen(path, "w", stdout))
        return 1;
    for (is_bp5 = 0; is_bp5 < 2; is_bp5++) {
        engine_type = is_bp5 ? "BP5" : "BP4";
        VISIT(types);
        VISIT(streaming);
        VISIT(random_access);
        VISIT(timing);
        VISIT(column_major);
        VISIT(operators);
        VISIT(settings);
        VISIT(groups);
        VISIT(mistakes);
        VISIT(null_engine);
        VISIT(shortcuts);
        VISIT(following);
#if ADIOS2_USE_MPI
        VISIT(own_communicator);
#endif
    }
    puts("== the end");
#if ADIOS2_USE_MPI
    MPI_Finalize();
#endif
    return 0;
}
