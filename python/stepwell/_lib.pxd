# The part of the C API that the package calls. The headers are the reference.
from libc.stdint cimport int64_t, uint64_t


cdef extern from "stepwell.h" nogil:
    ctypedef bint c_bool "bool"

    enum:
        SW_MAX_DIMS
        SW_MAX_FIELD_DIMS
        SW_MAX_NAME
    const uint64_t SW_NEWEST
    const uint64_t SW_GAP_BLOCK
    const char *SW_LATE_PREFIX

    ctypedef enum sw_status:
        SW_OK
        SW_E_NO_VARIABLE
        SW_E_UNSUPPORTED
        SW_E_TIMEOUT
        SW_E_CLOSED

    ctypedef struct sw_error:
        sw_status status
        int os_errno
        int rank
        char message[1012]

    ctypedef enum sw_type:
        SW_BOOL, SW_INT8, SW_INT16, SW_INT32, SW_INT64
        SW_UINT8, SW_UINT16, SW_UINT32, SW_UINT64
        SW_FLOAT16, SW_FLOAT32, SW_FLOAT64, SW_COMPLEX64, SW_COMPLEX128
        SW_STRING, SW_BYTES

    ctypedef enum sw_layout:
        SW_GLOBAL, SW_LOCAL, SW_JOINED

    ctypedef enum sw_mode:
        SW_REPLACE, SW_CREATE, SW_APPEND

    ctypedef struct sw_string:
        const char *data
        size_t size

    ctypedef struct sw_number:
        sw_type type
        int64_t int64 "as.int64"
        uint64_t uint64 "as.uint64"
        double float64 "as.float64"

    ctypedef struct sw_range:
        c_bool known
        sw_number min, max

    ctypedef enum sw_kind:
        SW_KIND_CHAR, SW_KIND_UCS4, SW_KIND_OPAQUE, SW_KIND_SEQUENCE, SW_KIND_ENUM, SW_KIND_RECORD

    ctypedef struct sw_field:
        const char *name
        sw_type type
        size_t offset
        int ndim
        const uint64_t *shape

    ctypedef struct sw_label:
        const char *name
        sw_number value

    ctypedef struct sw_parts:  # from stepwell_engine.h
        size_t string_count, span_bytes

    ctypedef struct sw_type_info:
        const char *name
        sw_kind kind
        size_t size
        sw_type number, base
        const char *unit
        const sw_field *fields
        size_t field_count
        const sw_label *labels
        size_t label_count
        const sw_parts *parts

    ctypedef struct sw_attribute:
        const char *name
        sw_type type
        int ndim
        const uint64_t *shape
        const void *data
        size_t size

    ctypedef struct sw_options:
        size_t struct_size
        const char *config
        const char *params
        double timeout
        const char *io
        const char *filters
        const char *const *parts
        size_t part_count
        uint64_t step_limit

    ctypedef struct sw_correction:
        size_t struct_size
        const char *name
        c_bool remove, missing_ok
        const sw_attribute *attributes
        size_t attribute_count

    ctypedef struct sw_attributes

    ctypedef struct sw_held:
        uint64_t now, peak

    ctypedef struct sw_stats:
        size_t struct_size
        sw_held memory, buffers, definitions, step_metadata, caches, queue
        uint64_t variables, descriptors, disk_bytes, discarded_steps
        double io_seconds, wait_seconds, sync_seconds
        double copy_seconds, compress_seconds, metadata_seconds

    const char *sw_version()
    const char *sw_type_name(sw_type)
    sw_status sw_type_named(const char *, sw_type *, sw_error *)
    const sw_type_info *sw_type_describe(sw_type)
    size_t sw_attributes_count(const sw_attributes *)
    const sw_attribute *sw_attributes_at(const sw_attributes *, size_t)
    void sw_attributes_free(sw_attributes *)
    sw_status sw_split(uint64_t, uint64_t, uint64_t, uint64_t *, uint64_t *, sw_error *)
    sw_status sw_resolve_params(const char *, const sw_options *, char **, sw_error *)
    sw_status sw_reindex(const char *, sw_error *)

    # Writing

    ctypedef struct sw_writer

    ctypedef struct sw_writer_info:
        const char *params
        int rank, ranks
        uint64_t step
        c_bool in_step
        uint64_t lost_steps

    ctypedef struct sw_variable:
        uint64_t slot, generation

    ctypedef struct sw_definition:
        size_t struct_size
        const char *name
        sw_type type
        sw_layout layout
        int ndim
        const uint64_t *shape
        const void *fill
        size_t fill_size
        const sw_attribute *attributes
        size_t attribute_count
        const char *compression

    ctypedef struct sw_block:
        size_t struct_size
        int ndim
        const uint64_t *start
        const uint64_t *count
        const uint64_t *shape
        const int64_t *memory_strides
        uint64_t memory_offset
        c_bool jpeg

    sw_status sw_jpeg_shape(const void *, size_t, int *, uint64_t *, sw_error *)
    sw_status sw_writer_close(sw_writer *, sw_error *)
    void sw_writer_abandon(sw_writer *)
    const sw_writer_info *sw_writer_describe(const sw_writer *)
    sw_status sw_define(sw_writer *, const sw_definition *, sw_variable *, sw_error *)
    sw_status sw_undefine(sw_writer *, sw_variable, sw_error *)
    sw_status sw_set_attribute(sw_writer *, const sw_variable *, const sw_attribute *, sw_error *)
    sw_status sw_remove_attribute(sw_writer *, const sw_variable *, const char *, sw_error *)
    sw_status sw_writer_attributes(sw_writer *, const sw_variable *, sw_attributes **, sw_error *)
    sw_status sw_writer_attribute(sw_writer *, const sw_variable *, const char *,
                                  const sw_attribute **, sw_error *)
    sw_status sw_writer_attribute_count(sw_writer *, const sw_variable *, size_t *, sw_error *)
    sw_status sw_begin_step(sw_writer *, sw_error *)
    sw_status sw_put(sw_writer *, sw_variable, const sw_block *, sw_type, const void *, size_t,
                     sw_error *)
    sw_status sw_write(sw_writer *, const sw_definition *, const sw_block *, const void *, size_t,
                       sw_error *)
    sw_status sw_correct(sw_writer *, const sw_correction *, sw_error *)
    sw_status sw_flush(sw_writer *, sw_error *)
    sw_status sw_end_step(sw_writer *, sw_error *)
    sw_status sw_first_row(sw_writer *, const char *, uint64_t *, sw_error *)
    sw_status sw_cancel_step(sw_writer *, const char *, sw_error *)
    sw_status sw_sync(sw_writer *, sw_error *)
    sw_status sw_writer_stats(sw_writer *, sw_stats *, sw_error *)

    # Reading

    ctypedef struct sw_reader
    ctypedef struct sw_array
    ctypedef struct sw_blocks
    ctypedef struct sw_names
    ctypedef struct sw_series

    ctypedef struct sw_fingerprint:
        uint64_t words[2]

    ctypedef struct sw_times:
        double copy, compress, write, sync, wait, metadata

    ctypedef struct sw_dataset_info:
        size_t struct_size
        const char *engine
        unsigned format
        c_bool closed
        uint64_t steps, durable_steps, shards, data_bytes, metadata_bytes, max_shard_size
        bint sequential, has_times
        sw_times least_times, greatest_times

    ctypedef struct sw_array_info:
        const char *name
        uint64_t step
        sw_type type
        sw_layout layout
        int ndim
        const uint64_t *shape
        const void *fill
        uint64_t blocks
        sw_range range
        c_bool joined
        uint64_t first_row
        c_bool ranges_stored
        double error
        c_bool jpeg

    ctypedef struct sw_selection:
        size_t struct_size
        int ndim
        const uint64_t *start
        const uint64_t *count
        const uint64_t *stride
        c_bool in_block
        uint64_t block
        const void *fill
        size_t fill_size
        const int64_t *memory_strides
        uint64_t memory_offset

    ctypedef struct sw_read_item:
        size_t struct_size
        const char *name
        const sw_array *array
        const sw_selection *selection
        sw_type type
        void *data
        size_t size
        int ndim
        const uint64_t *shape

    ctypedef struct sw_block_info:
        uint64_t index
        int rank
        const uint64_t *start
        const uint64_t *count
        sw_range range
        uint64_t raw_bytes, stored_bytes
        double error
        c_bool jpeg
        const uint64_t *chunk

    void sw_reader_close(sw_reader *)
    uint64_t sw_step_count(const sw_reader *)
    uint64_t sw_first_step(const sw_reader *)
    sw_status sw_refresh(sw_reader *, sw_error *)
    sw_status sw_reader_stats(sw_reader *, sw_stats *, sw_error *)
    sw_status sw_wait_step(sw_reader *, uint64_t, double, sw_error *)
    sw_status sw_wait_latest(sw_reader *, uint64_t *, double, sw_error *)
    sw_status sw_step_fingerprint(sw_reader *, uint64_t, sw_fingerprint *, sw_error *)
    sw_status sw_reader_describe(sw_reader *, sw_dataset_info *, char **, sw_error *)
    sw_status sw_reader_attributes(sw_reader *, uint64_t, sw_attributes **, sw_error *)
    sw_status sw_attribute_changes(sw_reader *, const char *, uint64_t, uint64_t, sw_attributes **,
                                   sw_error *)
    sw_status sw_variable_count(sw_reader *, uint64_t, uint64_t *, sw_error *)

    sw_status sw_array_open(sw_reader *, uint64_t, const char *, sw_array **, sw_error *)
    sw_status sw_array_open_at(sw_reader *, uint64_t, uint64_t, sw_array **, sw_error *)
    sw_status sw_array_field(const sw_array *, const char *, sw_array **, sw_error *)
    void sw_array_close(sw_array *)
    const sw_array_info *sw_array_describe(const sw_array *)
    sw_status sw_array_attributes(const sw_array *, sw_attributes **, sw_error *)
    sw_status sw_array_covered(const sw_array *, c_bool *, sw_error *)
    sw_status sw_array_range(const sw_array *, sw_range *, sw_error *)
    sw_status sw_get(const sw_array *, const sw_selection *, sw_type, void *, size_t, sw_error *)
    sw_status sw_read_many(sw_reader *, uint64_t, const sw_read_item *, size_t, size_t *,
                           sw_error *)
    sw_status sw_array_open_many(sw_reader *, uint64_t, const char **, size_t, sw_array **,
                                 size_t *, sw_error *)
    unsigned sw_batch_threads(const sw_reader *)
    sw_status sw_get_strings(const sw_array *, const sw_selection *, sw_string *, size_t, char *,
                             size_t, size_t *, sw_error *)

    sw_status sw_blocks_open(const sw_array *, uint64_t, const sw_range *, sw_blocks **, sw_error *)
    sw_status sw_blocks_next(sw_blocks *, const sw_block_info **, sw_error *)
    void sw_blocks_close(sw_blocks *)
    sw_status sw_get_jpeg(const sw_array *, uint64_t, uint64_t, void *, size_t, size_t *,
                          sw_error *)

    sw_status sw_names_open(sw_reader *, const char *, sw_names **, sw_error *)
    sw_status sw_names_next(sw_names *, const char **, sw_error *)
    uint64_t sw_names_step(const sw_names *)
    void sw_names_close(sw_names *)
    ctypedef sw_status (*sw_attribute_visitor)(void *, const sw_attribute *,
                                               sw_error *) noexcept nogil
    sw_status sw_visit_attributes(sw_reader *, uint64_t, const char *, sw_attribute_visitor, void *,
                                  sw_error *)

    sw_status sw_series_open(sw_reader *, const char *, sw_series **, sw_error *)
    sw_status sw_series_field(const sw_series *, const char *, sw_series **, sw_error *)
    void sw_series_close(sw_series *)
    uint64_t sw_series_length(const sw_series *)
    sw_status sw_series_step(const sw_series *, uint64_t, uint64_t *, sw_error *)
    sw_status sw_series_position(const sw_series *, uint64_t, uint64_t *, sw_error *)
    sw_status sw_get_series(const sw_series *, uint64_t, uint64_t, uint64_t, const sw_selection *,
                            sw_type, void *, size_t, sw_error *)
    sw_status sw_series_range(const sw_series *, sw_range *, sw_error *)
    sw_status sw_series_rows(const sw_series *, uint64_t *, uint64_t *, sw_error *)
    sw_status sw_series_find_row(const sw_series *, uint64_t, uint64_t *, sw_error *)
    sw_status sw_series_find(const sw_series *, uint64_t, const sw_range *, uint64_t *, sw_error *)


cdef extern from "stepwell_engine.h" nogil:
    ctypedef struct sw_comm

    sw_status sw_fail(sw_error *, sw_status, int, const char *, ...)
    c_bool sw_glob_matches(const char *, const char *)
    sw_status sw_writer_open_on(sw_comm *, const char *, sw_mode, const sw_options *, sw_writer **,
                                sw_error *)
    sw_status sw_reader_open_on(sw_comm *, const char *, const sw_options *, sw_reader **,
                                sw_error *)


cdef extern from "stepwell_storage.h" nogil:
    ctypedef struct sw_spool:
        size_t limit
        uint64_t size, spilled
        char *memory

    sw_status sw_spool_add(sw_spool *, const void *, size_t, sw_error *)
    sw_status sw_spool_read(const sw_spool *, uint64_t, void *, size_t, sw_error *)
    void sw_spool_free(sw_spool *)
