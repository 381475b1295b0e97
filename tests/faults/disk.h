/* What a disk may hold after a power cut, worked out from the tape.
 *
 * A change is safe once its file is synced; a change to a folder's entries, once that folder is.
 * Any other is kept or lost by chance, a write sector by sector. A lost write may still lengthen
 * its file, with zeros or with rubbish, and one write is torn in the middle of a sector. */
#ifndef FAULTS_DISK_H
#define FAULTS_DISK_H

#include "story.h"
#include "tape.h"

struct change {
    struct event event;
    const char *data;
    size_t file;    /* inodes are reused; these numbers are not */
    size_t safe_at; /* the change that syncs it, or SIZE_MAX */
};

struct disk {
    struct blob tape;
    struct change *changes;
    size_t count, files;
};

void load_disk(struct disk *disk);
void free_disk(struct disk *disk);

/* Makes DATASET what the first `count` changes may have left, and returns what had been promised by
 * then. With no dice, nothing is lost. */
struct history cut_power(const struct disk *disk, size_t count, struct dice *dice);

#endif
