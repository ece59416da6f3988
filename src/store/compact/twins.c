#include "store/compact/twins.h"

#include "store/compact/timing.h"

// Rows share a vector only if they came from the same samples, and so have the same labels.
static bool is_twin(const struct typed_rows *twin, const struct typed_rows *original)
{
    if (twin->count != original->count || type_is_in_use(original->type->id))
        return false;
    int64_t total = 0;
    for (size_t i = 0; i < twin->count; i++) {
        const struct gathered_row *a = &twin->rows[i], *b = &original->rows[i];
        if (a->profile.bundle != b->profile.bundle || a->profile.at != b->profile.at ||
            a->profile.scale != twin->rows->profile.scale || b->profile.scale ||
            a->series - twin->type->first_series != b->series - original->type->first_series)
            return false;
        total = add_saturating(total, a->profile.total);
    }
    return total < INT64_MAX;
}

void twins_find(struct typed_rows *types, size_t count)
{
    for (struct typed_rows *twin = types; twin < types + count; twin++) {
        twin->scale = twin->rows->profile.scale;
        if (!twin->scale || type_is_in_use(twin->type->id))
            continue;
        for (size_t i = 0; i < count && !twin->original; i++)
            twin->original = is_twin(twin, &types[i]) ? &types[i] : NULL;
    }
}

static void scale_row(struct stored_profile *row, uint32_t scale)
{
    row->scale = scale;
    row->total *= scale;
}

struct pyro_error *twin_follow(struct typed_rows *twin)
{
    const struct typed_rows *original = twin->original;
    twin->count = original->count;
    for (size_t i = 0; i < twin->count; i++) {
        twin->rows[i] = original->rows[i];
        twin->rows[i].series += twin->type->first_series - original->type->first_series;
        scale_row(&twin->rows[i].profile, twin->scale);
    }
    twin->type->summary = original->type->summary;
    vec_each (rollup, &original->type->rollups)
        if (!vec_push(&twin->type->rollups, *rollup))
            return error_no_memory();
    vec_each (rollup, &twin->type->rollups)
        scale_row(&rollup->sum, twin->scale);
    return NULL;
}
