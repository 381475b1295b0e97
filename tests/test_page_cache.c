/* Write-behind on a shard that ranks share. Only below the public calls can one rank be made late.
 */
#include "support.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "storage/posix/posix.h"

#define LATE (8 * SWI_MIB)

static size_t cached_late_bytes(const sw_file *file) {
    static unsigned char resident[LATE / 4096];
    size_t page = (size_t)sysconf(_SC_PAGESIZE), cached = 0;
    void *mapped = mmap(NULL, LATE, PROT_READ, MAP_SHARED, swi_posix(file)->fd, 0);
    assert_int_equal(mincore(mapped, LATE, resident), 0);
    assert_int_equal(munmap(mapped, LATE), 0);
    for (size_t i = 0; i < LATE / page; i++)
        cached += (resident[i] & 1) * page;
    return cached;
}

static void write_span(sw_file *file, uint64_t start, uint64_t end) {
    static char zeros[SWI_MIB];
    for (uint64_t at = start; at < end; at += sizeof zeros)
        assert_ok(
            sw_file_write(file, at, (sw_string){zeros, sizeof zeros}, (sw_string){0}, &failure));
}

TEST(a_rank_drops_what_it_wrote_after_the_others_had_swept_past) {
    sw_file fast, slow;
    assert_ok(sw_file_open(NULL, "shard", SW_OPEN_CREATE, &fast, &failure));
    assert_ok(sw_file_open(NULL, "shard", SW_OPEN_UPDATE, &slow, &failure));
    swi_will_grow(NULL, &fast, &(sw_growth){0});
    swi_will_grow(NULL, &slow, &(sw_growth){0});
    write_span(&fast, LATE, 6 * LATE);
    write_span(&slow, 0, LATE);
    write_span(&slow, 6 * LATE, 7 * LATE);
    size_t left = cached_late_bytes(&slow);

    assert_ok(sw_file_sync(&slow, &failure));
    assert_int_equal(posix_fadvise(swi_posix(&slow)->fd, 0, 0, POSIX_FADV_DONTNEED), 0);
    bool lives_in_memory = cached_late_bytes(&slow) > 0;
    sw_file_close(&fast);
    sw_file_close(&slow);
    if (lives_in_memory)
        skip();
    assert_in_range(left, 0, LATE / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_rank_drops_what_it_wrote_after_the_others_had_swept_past),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
