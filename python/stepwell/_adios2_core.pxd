# The part of compat/adios2/core that the package calls. Its headers are the reference.
from libc.stdint cimport uint64_t
from libcpp cimport bool
from libcpp.map cimport map
from libcpp.memory cimport shared_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.vector cimport vector

from stepwell._convert cimport fail
from stepwell._lib cimport sw_comm, sw_error, sw_type

ctypedef vector[uint64_t] Dims
ctypedef map[string, string] Params


cdef extern from "core/adios.hpp":
    """
    static sw_error current_error() {
        sw_error error = {SW_E_ARGUMENT, 0, -1, ""};
        try {
            throw;
        } catch (const sw::adios::Failure &failure) {
            error = failure.error;
        } catch (const std::bad_alloc &) {
            error = {SW_E_MEMORY, 0, -1, "out of memory"};
        } catch (const std::exception &other) {
            snprintf(error.message, sizeof error.message, "%s", other.what());
        }
        return error;
    }
    """
    sw_error current_error()


cdef inline int raise_in_python() except -1:
    """Cython calls it in a catch block."""
    cdef sw_error error = current_error()
    return fail(&error)


cdef extern from "core/adios.hpp" namespace "sw::adios" nogil:
    enum class Kind:
        GlobalArray

    enum class Mode:
        Sync

    enum class StepStatus:
        OK

    cppclass Box:
        Dims start, count

    cppclass Selection:
        optional[uint64_t] block
        uint64_t first_step, steps

    cppclass Operation:
        string type
        Params parameters

    cppclass Element:
        unsigned char bytes[32]

    cppclass Extremes:
        Element min, max

    cppclass BlockInfo:
        Dims start, count
        uint64_t id
        int writer
        bool is_value
        Extremes extremes

    cppclass Value:
        sw_type type
        bool single
        string bytes
        vector[string] texts
        size_t size()

    sw_type char_type() except +raise_in_python
    string type_name(sw_type) except +raise_in_python

    cppclass Operator:
        uint64_t number
        Operation &operation() except +raise_in_python

    cppclass Attribute:
        uint64_t number
        string name() except +raise_in_python
        Value value() except +raise_in_python

    cppclass Variable:
        uint64_t number
        bool is_live "operator bool"()
        sw_type type() except +raise_in_python
        Kind kind() except +raise_in_python
        bool is_stored() except +raise_in_python
        Dims shape(optional[uint64_t]) except +raise_in_python
        Box box() except +raise_in_python
        uint64_t size() except +raise_in_python
        Selection selection() except +raise_in_python
        void set_shape(Dims) except +raise_in_python
        void select(Selection) except +raise_in_python
        void select_box(Box) except +raise_in_python
        void select_block(uint64_t) except +raise_in_python
        void select_steps(uint64_t, uint64_t) except +raise_in_python
        size_t add_operation(Operation) except +raise_in_python
        vector[Operator] operations() except +raise_in_python
        void remove_operations() except +raise_in_python
        uint64_t steps() except +raise_in_python
        Extremes extremes(optional[uint64_t]) except +raise_in_python

    cppclass Engine:
        string type() except +raise_in_python
        StepStatus begin_step(double) except +raise_in_python
        void end_step() except +raise_in_python
        void cancel_step(string) except +raise_in_python
        bool in_step() except +raise_in_python
        uint64_t current_step() except +raise_in_python
        uint64_t steps() except +raise_in_python
        uint64_t lost_steps() except +raise_in_python
        void put(Variable, const void *, Mode) except +raise_in_python
        void flush() except +raise_in_python
        void get(Variable, void *, Mode) except +raise_in_python
        vector[string] get_texts(Variable) except +raise_in_python
        vector[BlockInfo] blocks(Variable, uint64_t) except +raise_in_python
        void close() except +raise_in_python

    cppclass Comm:
        Comm()
        Comm(sw_comm *)

    cppclass Io:
        void set_engine(string) except +raise_in_python
        string engine_type() except +raise_in_python
        Params &parameters() except +raise_in_python
        size_t add_transport(string, Params) except +raise_in_python
        Variable define_variable(string, sw_type, Dims, Dims, Dims, bool) except +raise_in_python
        Variable inquire_variable(string) except +raise_in_python
        Variable defined_variable(string) except +raise_in_python
        map[string, Params] available_variables(bool) except +raise_in_python
        bool remove_variable(string) except +raise_in_python
        void remove_all_variables() except +raise_in_python
        Attribute define_attribute(string, Value, string, string, bool) except +raise_in_python
        Attribute inquire_attribute(string, string, string) except +raise_in_python
        map[string, Params] available_attributes(string, string, bool) except +raise_in_python
        bool remove_attribute(string) except +raise_in_python
        void remove_all_attributes() except +raise_in_python
        Engine open(string, Mode, Comm, double) except +raise_in_python
        double open_timeout(string) except +raise_in_python
        shared_ptr[void] keep() except +raise_in_python

    cppclass Adios:
        Adios(string, Comm, bool, bool) except +raise_in_python
        void set_filters(string) except +raise_in_python
        Io declare_io(string) except +raise_in_python
        bool remove_io(string) except +raise_in_python
        Operator define_operator(string, Operation) except +raise_in_python
        Operator inquire_operator(string) except +raise_in_python
