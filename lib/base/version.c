#include <stepwell.h>

#define SPELL(number) #number
#define DOTTED(major, minor, patch) SPELL(major) "." SPELL(minor) "." SPELL(patch)

const char *sw_version(void) {
    return DOTTED(SW_VERSION_MAJOR, SW_VERSION_MINOR, SW_VERSION_PATCH);
}
