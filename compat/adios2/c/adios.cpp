/* adios2_c_adios.h and adios2_c_operator.h. */
#include "binding.hpp"

using namespace sw::adios;
using namespace sw::adios::c;

adios2_adios *adios2_init_config_glue_serial(const char *config_file, const char *language) {
    return make([&] { return start(config_file, nullptr, language); }, "adios2_init");
}

adios2_adios *adios2_init_config_serial(const char *config_file) {
    return adios2_init_config_glue_serial(config_file, "C");
}

adios2_adios *adios2_init_serial() {
    return adios2_init_config_serial("");
}

adios2_error adios2_finalize(adios2_adios *adios) {
    return run([&] { delete &core(adios); });
}

adios2_io *adios2_declare_io(adios2_adios *adios, const char *name) {
    return make([&] { return pointer_to<adios2_io>(core(adios).declare_io(GIVEN(name))); });
}

adios2_io *adios2_declare_io_order(adios2_adios *adios, const char *name,
                                   adios2_arrayordering order) {
    return make([&] {
        std::optional<bool> column_major;
        if (order != adios2_arrayordering_auto)
            column_major = order == adios2_arrayordering_columnmajor;
        return pointer_to<adios2_io>(core(adios).declare_io(GIVEN(name), column_major));
    });
}

adios2_io *adios2_at_io(adios2_adios *adios, const char *name) {
    return make([&] { return pointer_to<adios2_io>(core(adios).at_io(GIVEN(name))); });
}

adios2_error adios2_remove_io(adios2_bool *result, adios2_adios *adios, const char *name) {
    return run([&] { *GIVEN(result) = c_bool(core(adios).remove_io(GIVEN(name))); });
}

adios2_error adios2_remove_all_ios(adios2_adios *adios) {
    return run([&] { core(adios).remove_all_ios(); });
}

adios2_error adios2_flush_all(adios2_adios *adios) {
    return run([&] { core(adios).flush_all(); });
}

adios2_error adios2_enter_computation_block(adios2_adios *adios) {
    return run([&] { core(adios); });
}

adios2_error adios2_exit_computation_block(adios2_adios *adios) {
    return run([&] { core(adios); });
}

adios2_operator *adios2_define_operator(adios2_adios *adios, const char *name, const char *type) {
    return make([&] {
        return pointer_to<adios2_operator>(
            core(adios).define_operator(GIVEN(name), {GIVEN(type), {}}));
    });
}

adios2_operator *adios2_inquire_operator(adios2_adios *adios, const char *name) {
    return make(
        [&] { return pointer_to<adios2_operator>(core(adios).inquire_operator(GIVEN(name))); });
}

adios2_error adios2_operator_type(char *type, size_t *size, const adios2_operator *op) {
    return run([&] { give_text(core(op).operation().type, type, size); });
}

/* ADIOS2 exports these, though no header has them. They convert between enums of C and of C++. */
extern "C" {
SW_API int adios2_ToArrayOrdering(adios2_arrayordering order) {
    return order;
}

SW_API int adios2_ToMemorySpace(adios2_memory_space space) {
    return space;
}

SW_API adios2_memory_space adios2_FromMemorySpace(int space) {
    return static_cast<adios2_memory_space>(space);
}
}
