/* A variable's attributes, as a reader shows them. */
#include "api/read/reader.h"
#include "attributes/list.h"

sw_status sw_array_attributes(const sw_array *array, sw_attributes **attributes, sw_error *error) {
    sw_error cause;
    if (!array || !attributes)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_status status = swi_attributes_new(attributes, &cause);
    if (status == SW_OK)
        status = swi_ops(array->reader)
                     ->array_attributes(array->state, swi_attributes_add, *attributes, &cause);
    return swi_array_report(array, swi_attributes_finish(attributes, status), &cause, error);
}
