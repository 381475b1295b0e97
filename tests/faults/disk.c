#include "disk.h"

#include <sys/stat.h>

#define SECTOR 512

struct folder {
    size_t count;
    struct entry {
        const char *name;
        size_t file;
    } entries[2 * MOST_FILES];
};

/* Returns the file that had the name, or 0. */
static size_t remove_entry(struct folder *folder, const char *name) {
    for (size_t i = 0; i < folder->count; i++)
        if (strcmp(folder->entries[i].name, name) == 0) {
            size_t file = folder->entries[i].file;
            folder->entries[i] = folder->entries[--folder->count];
            return file;
        }
    return 0;
}

static void change_folder(struct folder *folder, struct change *change) {
    const struct event *event = &change->event;
    size_t file = remove_entry(folder, event->name);
    if (event->kind == REMOVED)
        return;
    const char *name = event->kind == RENAMED ? event->new_name : event->name;
    (void)remove_entry(folder, name);
    REQUIRE(folder->count < LENGTH(folder->entries));
    if (change->file == 0)
        change->file = file;
    folder->entries[folder->count++] = (struct entry){name, change->file};
}

static bool is_of_folder(const struct change *change) {
    uint64_t kind = change->event.kind;
    return kind == CREATED || kind == RENAMED || kind == REMOVED;
}

static bool is_of_file(const struct change *change) {
    return change->event.kind == WROTE || change->event.kind == TRUNCATED;
}

static bool secures(const struct change *sync, const struct change *earlier) {
    if (sync->event.kind == SYNCED)
        return is_of_file(earlier) && earlier->file == sync->file;
    if (sync->event.kind == SYNCED_FOLDER)
        return is_of_folder(earlier);
    return sync->event.kind == SYNCED_PARENT && earlier->event.kind == MADE_FOLDER;
}

static void relate(struct disk *disk, size_t index, struct folder *folder) {
    struct change *own = &disk->changes[index];
    if (own->event.kind == CREATED)
        own->file = ++disk->files;
    if (is_of_folder(own))
        change_folder(folder, own);
    for (size_t i = index; i > 0 && own->file == 0 && own->event.inode; i--)
        if (disk->changes[i - 1].event.inode == own->event.inode)
            own->file = disk->changes[i - 1].file;
    REQUIRE(own->file > 0 || !is_of_file(own));
    for (size_t i = 0; i < index; i++)
        if (disk->changes[i].safe_at == SIZE_MAX && secures(own, &disk->changes[i]))
            disk->changes[i].safe_at = index;
}

void load_disk(struct disk *disk) {
    struct folder folder = {0};
    *disk = (struct disk){.tape = load_file(TAPE)};
    disk->changes = calloc(disk->tape.size / sizeof(struct event), sizeof(struct change));
    REQUIRE(disk->changes);
    for (size_t at = 0; at < disk->tape.size; disk->count++) {
        struct change *change = &disk->changes[disk->count];
        memcpy(&change->event, disk->tape.data + at, sizeof(struct event));
        change->data = disk->tape.data + at + sizeof(struct event);
        change->safe_at = SIZE_MAX;
        at += sizeof(struct event) + change->event.size;
        relate(disk, disk->count, &folder);
    }
}

void free_disk(struct disk *disk) {
    free(disk->changes);
    free(disk->tape.data);
}

struct outage {
    struct dice *dice;
    size_t count;
    uint64_t luck;
    bool has_torn;
};

/* Each file has its own luck, so that one can be far ahead of another. */
static bool survives(struct outage *self, const struct change *change) {
    static const uint64_t tenths[] = {0, 5, 9, 10, 10};
    if (!self->dice || change->safe_at < self->count)
        return true;
    uint64_t luck = mix(self->luck, is_of_file(change) ? change->file : 0);
    return roll(self->dice, 10) < tenths[luck % LENGTH(tenths)];
}

static void lengthen(struct blob *file, size_t size, uint64_t rubbish) {
    size_t old = file->size;
    if (size > old)
        resize_blob(file, size);
    for (size_t i = old; i < size && rubbish; i++)
        file->data[i] = (char)(rubbish >> i % 57);
}

static void replay_write(struct outage *self, const struct change *change, struct blob *file) {
    size_t start = change->event.offset;
    size_t end = start + change->event.size;
    bool safe = !self->dice || change->safe_at < self->count;
    uint64_t fate = safe ? 0 : roll(self->dice, 4);
    if (fate < 2)
        lengthen(file, end, fate ? mix(start, end) : 0);
    for (size_t at = start, next; at < end; at = next) {
        next = at / SECTOR * SECTOR + SECTOR < end ? at / SECTOR * SECTOR + SECTOR : end;
        size_t size = next - at;
        if (!survives(self, change))
            continue;
        if (!safe && !self->has_torn && roll(self->dice, 8) == 0) {
            self->has_torn = true;
            size = roll(self->dice, size);
        }
        lengthen(file, next, 0);
        memcpy(file->data + at, change->data + (at - start), size);
    }
}

struct history cut_power(const struct disk *disk, size_t count, struct dice *dice) {
    struct outage self = {dice, count, dice ? roll(dice, UINT64_MAX) : 0, false};
    struct history promised = NO_HISTORY;
    struct folder folder = {0};
    bool has_folder = false;
    struct blob *files = calloc(disk->files + 1, sizeof *files);
    REQUIRE(files);
    for (struct change *change = disk->changes; change < disk->changes + count; change++) {
        struct history of_rank = {0};
        if (change->event.kind == PROMISED)
            memcpy(&of_rank, change->data, sizeof of_rank);
        if (of_rank.events > promised.events)
            promised = of_rank;
        else if (change->event.kind == WROTE)
            replay_write(&self, change, &files[change->file]);
        else if (change->event.kind == TRUNCATED && survives(&self, change))
            resize_blob(&files[change->file], change->event.offset);
        else if (is_of_folder(change) && survives(&self, change))
            change_folder(&folder, change);
        else if (change->event.kind == MADE_FOLDER)
            has_folder = survives(&self, change);
    }
    remove_dataset();
    REQUIRE(!has_folder || mkdir(DATASET, 0777) == 0);
    for (const struct entry *at = folder.entries; has_folder && at < folder.entries + folder.count;
         at++)
        save_in_dataset(at->name, files[at->file].data, files[at->file].size);
    for (size_t i = 0; i <= disk->files; i++)
        free(files[i].data);
    free(files);
    return promised;
}
