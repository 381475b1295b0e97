#include "write/environment.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "STEPWELL_CONFIG"
#define KEY "\"restart_at\""
#define SPACES " \t\r\n"

/* Release the result with free. */
static char *read_text(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > (off_t)MIB)
        return NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    size_t size = (size_t)status.st_size;
    char *text = calloc(size + 1, 1);
    if (text && (fread(text, 1, size, file) != size || strlen(text) != size)) {
        free(text);
        text = NULL;
    }
    (void)fclose(file);
    return text;
}

/* Changes the text and not a parse of it, so that all else stays to the byte. */
static bool write_without_restart(int descriptor, const char *text) {
    for (const char *key; (key = strstr(text, KEY));) {
        const char *value = key + strlen(KEY);
        value += strspn(value, SPACES);
        bool is_key = *value == ':';
        value += is_key ? 1 + strspn(value + 1, SPACES) : 0;
        size_t digits = is_key ? strspn(value, "0123456789.eE+") : 0;
        if (dprintf(descriptor, "%.*s%s", (int)(value - text), text, digits ? "null" : "") < 0)
            return false;
        text = value + digits;
    }
    return dprintf(descriptor, "%s", text) >= 0;
}

static sw_status use_copy(const char *text, sw_error *error) {
    int descriptor = memfd_create(VARIABLE, 0); /* open for good, also in Python */
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (descriptor < 0 || !write_without_restart(descriptor, text) || access(path, R_OK) != 0 ||
        setenv(VARIABLE, path, true) != 0)
        return FAIL_OS(error, errno, "cannot leave out the restart_at of " VARIABLE);
    return SW_OK;
}

sw_status ignore_configured_restart(sw_error *error) {
    const char *path = getenv(VARIABLE);
    char *text = path ? read_text(path) : NULL;
    sw_status status = text && strstr(text, KEY) ? use_copy(text, error) : SW_OK;
    free(text);
    return status;
}
