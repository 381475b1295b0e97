#include "inside.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct bytes {
    const char *data;
    size_t size;
} bytes;

/* Empty if it is not all in `whole`. */
static bytes part_of(bytes whole, uint64_t offset, uint64_t size) {
    if (offset > whole.size || size > whole.size - offset)
        return (bytes){whole.data, 0};
    return (bytes){whole.data + offset, size};
}

static bool copy_part(void *copy, bytes whole, uint64_t offset, size_t size) {
    bytes part = part_of(whole, offset, size);
    memcpy(copy, part.data, part.size);
    return part.size == size;
}

static bytes find_section(bytes file, const char *name) {
    ElfW(Ehdr) header;
    ElfW(Shdr) names, section;
    bytes none = {file.data, 0};
    if (!copy_part(&header, file, 0, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_shentsize != sizeof section)
        return none;
    bytes table = part_of(file, header.e_shoff, header.e_shnum * sizeof section);
    if (!copy_part(&names, table, header.e_shstrndx * sizeof names, sizeof names))
        return none;
    bytes texts = part_of(file, names.sh_offset, names.sh_size);
    for (size_t at = 0; copy_part(&section, table, at, sizeof section); at += sizeof section) {
        bytes text = part_of(texts, section.sh_name, strlen(name) + 1);
        if (text.size > 0 && memcmp(text.data, name, text.size) == 0)
            return part_of(file, section.sh_offset, section.sh_size);
    }
    return none;
}

static bool holds(bytes section, const char *text) {
    return memmem(section.data, section.size, text, strlen(text)) != NULL;
}

/* The type name of adios2::core::Engine outlasts stripping. Its first letter is sought apart, so
 * that this code does not find the name in itself. */
static bool holds_engine_type(bytes constants) {
    static const char rest[] = "6adios24core6EngineE";
    const char *end = constants.data + constants.size;
    for (const char *at = constants.data; at && at < end;) {
        at = memmem(at + 1, (size_t)(end - at - 1), rest, sizeof rest);
        if (at && at[-1] == 'N')
            return true;
    }
    return false;
}

static adios2_inside look_inside(bytes file, bool is_program) {
    bytes names = find_section(file, ".dynstr");
    /* Other libraries cannot hold ADIOS2, and some have gigabytes of constants. */
    bool may_hold = is_program || holds(names, "libstdc++.so") || holds(names, "libc++.so");
    bool needs_core = holds(names, "libadios2_core");
    return (adios2_inside){
        .built_in = may_hold && !needs_core && holds_engine_type(find_section(file, ".rodata")),
        .calls_core = needs_core && holds(names, "_ZN6adios24core5ADIOS"),
        .needs_core = needs_core,
    };
}

adios2_inside find_adios2_inside(const char *path, bool is_program) {
    adios2_inside found = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return found;
    struct stat about;
    size_t size = fstat(descriptor, &about) == 0 ? (size_t)about.st_size : 0;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    (void)close(descriptor);
    if (data != MAP_FAILED) {
        found = look_inside((bytes){data, size}, is_program);
        (void)munmap(data, size);
    }
    return found;
}
