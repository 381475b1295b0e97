#include <dlfcn.h>

#include "worker.h"

/* Earlier releases cannot tell the length of a string. */
#define OLDEST_MINOR 12

struct adios2_calls adios2;

static void find(void *library, const char *name, void *call) {
    void *address = dlsym(library, name);
    if (!address)
        fail("it lacks %s", name);
    memcpy(call, &address, sizeof address);
}

#define FIND(result, name, ...) find(loaded, "adios2_" #name, &adios2.name);

void load_adios2(const char *library) {
    void *loaded = dlopen(library, RTLD_LAZY);
    if (!loaded)
        fail("%s", dlerror());
    if (dlsym(loaded, "sw_reader_open"))
        fail("it is Stepwell's drop-in");
    const int *major = dlsym(loaded, "adios2_version_major");
    const int *minor = dlsym(loaded, "adios2_version_minor");
    if (!major || !minor)
        fail("it tells no version of ADIOS2");
    if (*major != 2 || *minor < OLDEST_MINOR)
        fail("it is ADIOS2 %d.%d", *major, *minor);
    ADIOS2_CALLS(FIND)
}
