// Writes a fleet's history as requests to Pyroscope's Push API, each after its length in 4 bytes.
// Usage: bench_fleet_make FILE [NAME=NUMBER...], with the names of `settings`. Prints JSON.
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>

#include "agent/push_request.h"
#include "base/clock.h"
#include "base/parallel.h"
#include "check.h"
#include "format/pprof.h"
#include "program.h"

enum {
    MOST_SERVICES = 1024,
    DEPLOY_SECONDS = 6 * 3600,
    AT_A_TIME = 256
};

static struct {
    int64_t start; // of its history, in Unix seconds
    int64_t seconds, interval;
    int64_t services, pods;
    int64_t pod_seconds; // how long a pod lives, unless a deploy ends it
    int64_t samples, heap_samples;
    int64_t new_names; // each number but 0 gives others
} settings = {0, 3600, 15, 2, 5, .pod_seconds = 8 * 3600, 700, 200};

static struct program *programs[MOST_SERVICES];
static struct {
    _Atomic int64_t cpu_profiles, cpu_ns, stacks, functions, bytes, gzip_bytes;
} made;

struct upload {
    bool is_heap;
    int64_t service, pod, second;
};

static struct upload upload_numbered(int64_t number)
{
    int64_t kinds = settings.heap_samples ? 2 : 1, pods = settings.services * settings.pods;
    int64_t pod = number / kinds % pods, round = number / kinds / pods;
    return (struct upload){number % kinds == 1, pod / settings.pods, pod % settings.pods,
                           round * settings.interval + pod * settings.interval / pods};
}

// Each pod of a service is replaced at its own times, and all of them by a deploy.
static void label(struct upload upload, struct tags *tags, char session_id[static 17])
{
    int64_t service = upload.service;
    int64_t deploy = upload.second / DEPLOY_SECONDS;
    int64_t life =
        (upload.second + upload.pod * settings.pod_seconds / settings.pods) / settings.pod_seconds;
    uint64_t state = (uint64_t)(service << 52 ^ upload.pod << 40 ^ deploy << 28 ^ life);
    snprintf(session_id, 17, "%016" PRIx64, random_next(&state));
    char application[256];
    snprintf(application, sizeof application,
             "service%" PRId64 "{env=prod,region=%s,version=1.%" PRId64 ",pod=service%" PRId64
             "-%" PRId64 "-%" PRId64 "-%" PRId64 "}",
             service, upload.pod % 2 ? "east" : "west", deploy, service, deploy, upload.pod, life);
    check(tags_set_application(tags, application));
}

static void encode(struct upload upload, uint64_t seed, struct buf *pprof)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    check(profile_create(&profile));
    struct sampling sampling = {
        seed, (unsigned)(upload.second / DEPLOY_SECONDS),
        (unsigned)(upload.is_heap ? settings.heap_samples : settings.samples), settings.new_names};
    (upload.is_heap ? program_sample_heap : program_sample_cpu)(programs[upload.service], sampling,
                                                                profile);
    profile->time_ns =
        (settings.start + upload.second) * NS_PER_SEC + (int64_t)(seed % 7) * NS_PER_MS;
    profile->duration_ns = settings.interval * NS_PER_SEC;
    check(profile_error(profile) ?: pprof_write(profile, pprof));
    if (upload.is_heap)
        return;
    made.cpu_profiles++;
    made.cpu_ns += profile_total(profile, 1);
    made.stacks += intern_count(&profile->stacks);
    made.functions += intern_count(&profile->functions);
    made.bytes += (int64_t)pprof->len;
}

static void build_request(struct upload upload, uint64_t seed, struct buf *request)
{
    AUTO(buf_deinit) struct buf pprof = {0};
    AUTO(buf_deinit) struct buf gzip = {0};
    encode(upload, seed, &pprof);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1); // as Go does
    size_t room = libdeflate_gzip_compress_bound(compressor, pprof.len);
    if (!compressor || !buf_reserve(&gzip, room))
        check(error_no_memory());
    gzip.len = libdeflate_gzip_compress(compressor, pprof.data, pprof.len, gzip.data, room);
    libdeflate_free_compressor(compressor);
    made.gzip_bytes += upload.is_heap ? 0 : (int64_t)gzip.len;

    AUTO(tags_deinit) struct tags tags = {0};
    char session_id[17];
    label(upload, &tags, session_id);
    check(push_request_add(request, upload.is_heap ? "memory" : "process_cpu", &tags, session_id,
                           &gzip));
}

struct run {
    int64_t first;
    struct buf requests[AT_A_TIME];
};

static struct pyro_error *build_numbered(void *context, size_t index)
{
    struct run *run = context;
    int64_t number = run->first + (int64_t)index;
    build_request(upload_numbered(number), (uint64_t)(number + (settings.new_names << 32)),
                  &run->requests[index]);
    return NULL;
}

static void write_requests(int64_t total, FILE *file)
{
    for (int64_t first = 0; first < total; first += AT_A_TIME) {
        struct run run = {first};
        size_t count = (size_t)MIN(total - first, AT_A_TIME);
        check(parallel_run(count, build_numbered, &run));
        for (struct buf *request = run.requests; request < run.requests + count; request++) {
            fwrite(&(uint32_t){htole32((uint32_t)request->len)}, sizeof(uint32_t), 1, file);
            fwrite(request->data, 1, request->len, file);
            buf_deinit(request);
        }
    }
}

static void read_setting(const char *word)
{
#define SETTING(name)                                                                              \
    {                                                                                              \
#name "=", &settings.name                                                                  \
    }
    const struct {
        const char *prefix;
        int64_t *value;
    } known[] = {SETTING(start),    SETTING(seconds),      SETTING(interval),
                 SETTING(services), SETTING(pods),         SETTING(pod_seconds),
                 SETTING(samples),  SETTING(heap_samples), SETTING(new_names)};
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (!strncmp(word, known[i].prefix, strlen(known[i].prefix))) {
            *known[i].value = strtoll(word + strlen(known[i].prefix), NULL, 10);
            return;
        }
    }
    check(error_new(PYRO_ERROR_INVALID, "%s sets nothing", word));
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        read_setting(argv[i]);
    if (argc < 2 || settings.services > MOST_SERVICES)
        check(error_new(PYRO_ERROR_INVALID, "give a file, and at most %d services", MOST_SERVICES));
    for (int64_t i = 0; i < settings.services; i++)
        if (!(programs[i] = program_create((uint64_t)i)))
            check(error_no_memory());

    int64_t total = settings.seconds / settings.interval * settings.services * settings.pods *
                    (settings.heap_samples ? 2 : 1);
    FILE *file = fopen(argv[1], "w");
    if (file)
        write_requests(total, file);
    if (!file || (ferror(file) | fclose(file)))
        check(error_errno(errno, "writing %s", argv[1]));

    int64_t count = MAX(made.cpu_profiles, 1);
    printf("{\"profiles\": %" PRId64 ", \"cpu_ns\": %" PRId64 ", \"stacks\": %" PRId64
           ", \"functions\": %" PRId64 ", \"bytes\": %" PRId64 ", \"gzip_bytes\": %" PRId64 "}\n",
           total, (int64_t)made.cpu_ns, made.stacks / count, made.functions / count,
           made.bytes / count, made.gzip_bytes / count);
    return 0;
}
