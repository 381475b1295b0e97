/* A program that uses HDF5 itself, with settings of its own. It succeeds if the engine neither
 * uses nor changes them, and works again after the program has shut HDF5 down. */
#include <hdf5.h>
#include <stepwell.h>

static herr_t count_error(hid_t stack, void *count) {
    (void)stack;
    ++*(int *)count;
    return 0;
}

int main(void) {
    for (int round = 0; round < 2; round++) {
        int errors = 0;
        unsigned plugins = 0;
        sw_reader *damaged = NULL, *whole = NULL;
        if (H5Eset_auto2(H5E_DEFAULT, count_error, &errors) < 0 ||
            H5PLset_loading_state(H5PL_FILTER_PLUGIN) < 0)
            return 1;
        if (sw_reader_open("damaged.h5", NULL, &damaged, NULL) != SW_E_CORRUPT ||
            sw_reader_open("run.h5", NULL, &whole, NULL) != SW_OK || errors != 0)
            return 2;
        sw_reader_close(whole);
        if (H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT) >= 0 || errors != 1)
            return 3;
        if (H5PLget_loading_state(&plugins) < 0 || plugins != H5PL_FILTER_PLUGIN || H5close() < 0)
            return 4;
    }
    return 0;
}
