/* Pieces of files that are far away. See sw_byte_cache in stepwell_storage.h. */
#include "storage/storage.h"

#define LEAST_PIECE (32 * SWI_KIB)
#define MOST_PIECE (4 * SWI_MIB)
#define USUAL_BUDGET (64 * SWI_MIB)

typedef struct piece {
    uint64_t key; /* 0 once it is forgotten */
    uint64_t start, end;
    uint64_t reach; /* the size that it would have had without neighbours; 0 in a free slot */
    uint64_t used_at;
    size_t size; /* less than from start to end if the file ends there */
    char *bytes; /* NULL while they are on their way */
} piece;

struct sw_byte_cache {
    size_t budget, taken, count, most_count;
    uint64_t clock;
    unsigned forks; /* those that it knows of */
    piece pieces[];
};

/* One lock serves all caches, so that a fork can take it. Nobody holds it while fetching. */
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_landed = PTHREAD_COND_INITIALIZER;
static unsigned forks;
static bool handles_forks;

static void lock(void) {
    (void)pthread_mutex_lock(&guard);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&guard);
}

static void start_child(void) {
    forks++;
    has_landed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    unlock();
}

__attribute__((constructor)) static void install_fork_handlers(void) {
    handles_forks = pthread_atfork(lock, unlock, start_child) == 0;
}

sw_status sw_byte_cache_new(uint64_t memory_limit, sw_byte_cache **cache, sw_error *error) {
    size_t budget = memory_limit ? swi_min(memory_limit / 4, USUAL_BUDGET) : USUAL_BUDGET;
    size_t count = budget / LEAST_PIECE;
    *cache = handles_forks ? swi_allocate(sizeof **cache + count * sizeof(piece)) : NULL;
    if (!*cache)
        return SW_NO_MEMORY(error);
    **cache = (sw_byte_cache){.budget = budget, .most_count = count};
    return SW_OK;
}

void sw_byte_cache_free(sw_byte_cache *cache) {
    for (size_t i = 0; cache && i < cache->count; i++)
        swi_free(cache->pieces[i].bytes);
    swi_free(cache);
}

static void drop(sw_byte_cache *cache, piece *slot) {
    cache->taken -= slot->bytes ? slot->size : slot->end - slot->start;
    swi_free(slot->bytes);
    *slot = (piece){0};
}

/* The threads that were fetching at a fork exist only in the parent. */
static void catch_up_with_forks(sw_byte_cache *cache) {
    for (size_t i = 0; cache->forks != forks && i < cache->count; i++)
        if (!cache->pieces[i].bytes)
            drop(cache, &cache->pieces[i]);
    cache->forks = forks;
}

void sw_byte_cache_forget(sw_byte_cache *cache, uint64_t key, uint64_t start, uint64_t end) {
    SWI_LOCKED(&guard);
    for (piece *at = cache->pieces; at < cache->pieces + cache->count; at++) {
        if (at->key != key || at->end <= start || at->start >= end)
            continue;
        at->key = 0;
        if (at->bytes)
            drop(cache, at);
    }
}

static piece *find(sw_byte_cache *cache, uint64_t key, uint64_t offset) {
    for (piece *at = cache->pieces; at < cache->pieces + cache->count; at++)
        if (at->key == key && at->start <= offset && offset < at->end)
            return at;
    return NULL;
}

/* What to fetch for bytes that are missing. Next to another piece it is twice as large, and goes on
 * in that direction. So any number of scans at once each take few requests. */
static piece choose(const sw_byte_cache *cache, uint64_t key, uint64_t offset, size_t size) {
    uint64_t start = offset - offset % LEAST_PIECE;
    uint64_t end = swi_divide_up(offset + size, LEAST_PIECE) * LEAST_PIECE;
    uint64_t floor = 0, ceiling = UINT64_MAX, below = 0, above = 0;
    for (const piece *at = cache->pieces; at < cache->pieces + cache->count; at++) {
        if (at->key != key)
            continue;
        if (at->end <= offset && at->end > floor) {
            floor = at->end;
            below = floor == start ? at->reach : 0;
        } else if (at->start > offset && at->start < ceiling) {
            ceiling = at->start;
            above = ceiling <= end ? at->reach : 0;
        }
    }
    uint64_t most = swi_min(cache->budget / 8 / LEAST_PIECE * LEAST_PIECE, MOST_PIECE);
    uint64_t reach = swi_max(end - start, swi_min(2 * swi_max(below, above), most));
    if (above > below)
        start = swi_max(end - swi_min(reach, end), floor);
    return (piece){key, start, swi_min(start + reach, ceiling), .reach = reach};
}

/* Drops what was used least recently, until there is room. NULL if too much is on its way. */
static piece *make_room(sw_byte_cache *cache, size_t size) {
    for (;;) {
        piece *vacant = NULL, *oldest = NULL;
        for (piece *at = cache->pieces; at < cache->pieces + cache->count; at++)
            if (at->reach == 0)
                vacant = at;
            else if (at->bytes && (!oldest || at->used_at < oldest->used_at))
                oldest = at;
        if (cache->taken + size <= cache->budget && (vacant || cache->count < cache->most_count))
            return vacant ? vacant : &cache->pieces[cache->count++];
        if (!oldest)
            return NULL;
        drop(cache, oldest);
    }
}

/* Gives up the lock meanwhile. Without memory, the slot stays empty and that is no failure. */
static sw_status fill(sw_byte_cache *cache, piece *slot, const sw_far_file *file, sw_error *error) {
    uint64_t start = slot->start;
    size_t asked = slot->end - start, size = 0;
    cache->taken += asked;
    unlock();
    char *bytes = swi_allocate(asked);
    sw_status status = bytes ? file->read(file->context, start, bytes, asked, &size, error) : SW_OK;
    char *trimmed = bytes && size < asked ? swi_reallocate(bytes, size + 1) : NULL;
    lock();
    (void)pthread_cond_broadcast(&has_landed);
    if (bytes) {
        slot->bytes = trimmed ? trimmed : bytes;
        slot->size = size;
        cache->taken -= asked - size;
    }
    if (!bytes || status != SW_OK || slot->key == 0)
        drop(cache, slot);
    return status;
}

/* Copies from the one piece that has the first byte. *served is false if there can be none. */
static sw_status copy_part(sw_byte_cache *cache, const sw_far_file *file, uint64_t offset,
                           char *data, size_t size, size_t *got, bool *served, sw_error *error) {
    SWI_LOCKED(&guard);
    piece *slot;
    catch_up_with_forks(cache);
    while ((slot = find(cache, file->key, offset)) && !slot->bytes)
        (void)pthread_cond_wait(&has_landed, &guard);
    if (!slot && size <= cache->budget / 64 + LEAST_PIECE) {
        piece wanted = choose(cache, file->key, offset, size);
        if ((slot = make_room(cache, wanted.end - wanted.start))) {
            *slot = wanted;
            SW_TRY(fill(cache, slot, file, error));
        }
    }
    *served = slot && slot->bytes;
    if (!*served)
        return SW_OK;
    size_t within = swi_min(offset - slot->start, slot->size);
    *got = swi_min(size, slot->size - within);
    memcpy(data, slot->bytes + within, *got);
    slot->used_at = ++cache->clock;
    return SW_OK;
}

sw_status sw_byte_cache_read(sw_byte_cache *cache, const sw_far_file *file, uint64_t offset,
                             void *data, size_t size, size_t *got, sw_error *error) {
    *got = 0;
    if (size > INT64_MAX || offset > INT64_MAX - size)
        return SW_OK;
    for (size_t part = 1; *got < size && part > 0; *got += part) {
        char *target = (char *)data + *got;
        bool served;
        SW_TRY(copy_part(cache, file, offset + *got, target, size - *got, &part, &served, error));
        if (!served) {
            SW_TRY(file->read(file->context, offset + *got, target, size - *got, &part, error));
            *got += part;
            break;
        }
    }
    return SW_OK;
}
