/* Loading plug-ins, and choosing the storage for a path. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/storage.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool holds_plugin(sw_string folder, const char *below, const char *name,
                         char path[PATH_MAX]) {
    sw_file_info info;
    int length = snprintf(path, PATH_MAX, "%.*s%s/%s.so", (int)swi_min(folder.size, PATH_MAX),
                          folder.data, below, name);
    return folder.size > 0 && length > 0 && length < PATH_MAX &&
           swi_local_storage.describe(NULL, path, &info, &(sw_error){0}) == SW_OK &&
           info.kind == SW_FILE;
}

static bool locate_plugin(const char *name, char path[PATH_MAX]) {
    for (const char *list = secure_getenv("STEPWELL_ENGINE_PATH"); list && *list;) {
        size_t length = strcspn(list, ":");
        if (holds_plugin((sw_string){list, length}, "", name, path))
            return true;
        list += length + (list[length] == ':');
    }
    Dl_info self;
    const char *slash =
        dladdr(&swi_local_storage, &self) && self.dli_fname ? strrchr(self.dli_fname, '/') : NULL;
    if (slash && holds_plugin((sw_string){self.dli_fname, (size_t)(slash - self.dli_fname)},
                              "/" SWI_PLUGIN_FOLDER, name, path))
        return true;
    return holds_plugin(swi_string(SWI_LIBDIR), "/" SWI_PLUGIN_FOLDER, name, path);
}

sw_status swi_load_plugin(const char *name, const char *symbol, const char *what,
                          const void **table, sw_error *error) {
    char path[PATH_MAX];
    *table = NULL;
    if (!locate_plugin(name, path))
        return SW_OK;
    /* Never unloaded: libraries such as HDF5 leave handlers to run at exit. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *table = library ? dlsym(library, symbol) : NULL;
    if (!*table) {
        const char *cause = dlerror();
        sw_fail(error, SW_E_UNSUPPORTED, 0, "cannot load %s %s: %s", what, swi_quote(name).text,
                swi_quote(cause ? cause : symbol).text);
    }
    if (library)
        (void)dlclose(library);
    return *table ? SW_OK : SW_E_UNSUPPORTED;
}

/* The length of a URL's scheme, or 0 for a plain path. One slash after it is enough, because
 * libraries for paths make one of two. */
static size_t scheme_length(const char *path) {
    size_t length = strspn(path, LETTERS "0123456789+-.:");
    bool is_url = length >= 2 && strchr(LETTERS, path[0]) && !strncmp(path + length - 1, ":/", 2);
    return is_url ? length - 1 : 0;
}

bool sw_path_is_local(const char *path) {
    return scheme_length(path) == 0;
}

sw_status swi_storage_of(const sw_file *folder, const char *path, const sw_storage **storage,
                         sw_error *error) {
    size_t length = folder ? 0 : scheme_length(path);
    *storage = folder ? folder->storage : &swi_local_storage;
    if (length == 0)
        return *storage ? SW_OK : swi_closed(error);
    char name[NAME_MAX];
    const void *table;
    (void)snprintf(name, sizeof name, "%.*s.storage", (int)swi_min(length, NAME_MAX), path);
    SW_TRY(swi_load_plugin(name, "sw_storage_plugin", "plug-in", &table, error));
    if (!table && (strcmp(name, "s3.storage") == 0 || strcmp(name, "https.storage") == 0)) {
        memcpy(name, "http.storage", sizeof "http.storage");
        SW_TRY(swi_load_plugin(name, "sw_storage_plugin", "plug-in", &table, error));
    }
    if (!table && strcmp(name, "http.storage") == 0)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "it is a URL, and this Stepwell was built without libcurl; install "
                       "libcurl4-openssl-dev and libssl-dev, and build it again");
    *storage = table;
    const sw_storage *found = table;
    /* Taken for a path, "s3://bucket/x" would make a local folder "s3:". */
    if (!found)
        return SW_FAIL(
            error, SW_E_UNSUPPORTED,
            "it is a URL, and no plug-in %s.so is in STEPWELL_ENGINE_PATH or in " SWI_PLUGIN_FOLDER
            " beside the library; for a folder of that name, put ./ in front",
            name);
    if (found->struct_size < sizeof *found)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "plug-in %s.so lacks SW_SIZED(sw_storage)", name);
    if (!found->open || !found->close || !found->read || !found->describe || !found->list)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "plug-in %s.so must have all of open, close, read, describe and list", name);
    return SW_OK;
}
