#include "base/times.h"

#include <math.h>

void swi_spread_merge(swi_time_spread *spread, const swi_time_spread *other) {
    if (!other->is_known)
        return;
    if (!spread->is_known)
        *spread = *other;
    for (size_t i = 0; i < SWI_TIMES; i++) {
        spread->least[i] = fminf(spread->least[i], other->least[i]);
        spread->greatest[i] = fmaxf(spread->greatest[i], other->greatest[i]);
    }
}

void swi_spread_add_own(swi_time_spread *spread) {
    sw_stats stats = {0};
    swi_time_spread own = {.is_known = true};
    if (swi_current_scope().meter)
        swi_meter_read(swi_current_scope().meter, &stats);
    double times[] = {
        stats.copy_seconds, stats.compress_seconds, fmax(stats.io_seconds - stats.sync_seconds, 0),
        stats.sync_seconds, stats.wait_seconds,     stats.metadata_seconds};
    for (size_t i = 0; i < SWI_TIMES; i++)
        own.least[i] = own.greatest[i] = (float)times[i];
    swi_spread_merge(spread, &own);
}

static sw_times times_of(const float *stored) {
    return (sw_times){stored[0], stored[1], stored[2], stored[3], stored[4], stored[5]};
}

void swi_show_spread(const swi_time_spread *spread, sw_dataset_info *info) {
    info->has_times = spread->is_known;
    for (size_t i = 0; i < SWI_TIMES; i++)
        info->has_times &= spread->least[i] >= 0 && isfinite(spread->greatest[i]) &&
                           spread->least[i] <= spread->greatest[i];
    if (!info->has_times)
        return;
    info->least_times = times_of(spread->least);
    info->greatest_times = times_of(spread->greatest);
}
