// A client's whole conversation, in HTTP/2 or HTTP/1.1, under small limits. The input is a series
// of steps: a byte that says what else happens, a length, and that many bytes from the client.
#include "net/http_session.h"

#include <string.h>

#include "base/clock.h"

enum {
    STEP_READ_OUTPUT = 1,
    STEP_START_TASK = 2,
    STEP_FINISH_TASK = 4,
    STEP_EXPIRE = 8,
    STEP_STOP = 0xf0,
    STEP_END_INPUT = 0xe0,
};

// This stands in for dispatcher.c, which is then not linked, so that the input sets the order of
// events. It has one worker.
struct dispatcher {
    TAILQ_HEAD(, task) waiting;
    struct task *running;
};

void dispatcher_submit(struct dispatcher *dispatcher, struct task *task)
{
    TAILQ_INSERT_TAIL(&dispatcher->waiting, task, link);
}

bool dispatcher_withdraw(struct dispatcher *dispatcher, struct task *task)
{
    if (task == dispatcher->running)
        return false;
    TAILQ_REMOVE(&dispatcher->waiting, task, link);
    return true;
}

static void start_task(struct dispatcher *dispatcher)
{
    if (!dispatcher->running && (dispatcher->running = TAILQ_FIRST(&dispatcher->waiting)))
        TAILQ_REMOVE(&dispatcher->waiting, dispatcher->running, link);
}

static void finish_task(struct dispatcher *dispatcher)
{
    struct task *task = TAKE(dispatcher->running);
    if (!task)
        return;
    if (!task->request.tenant || !task->request.method || !task->request.path ||
        task->request.body.len > 512)
        abort();
    task->response.status = 200;
    buf_printf(&task->response.body, "%*s", task->request.params.len ? 70000 : 0, "");
    http_fail_with(&task->response, http_decode_body(&task->request, 512));
    http_encode(&task->request, &task->response);
    task->answered(task);
}

static bool admit(void *context, struct http_request *request, struct http_response *response)
{
    (void)context;
    if (!strcmp(request->path, "/no"))
        http_fail(response, 401, "no");
    else
        request->tenant = "admitted";
    return !response->status;
}

static void ignore_change(struct http_session *session)
{
    (void)session;
}

static void take_step(struct http_session *session, uint8_t step)
{
    struct exchanges *all = session->all;
    AUTO(buf_deinit) struct buf out = {0};
    if (step & STEP_START_TASK)
        start_task(all->dispatcher);
    if (step & STEP_FINISH_TASK)
        finish_task(all->dispatcher);
    if (step & STEP_EXPIRE && http_session_due_ns(session) < INT64_MAX)
        http_session_expire(session, http_session_due_ns(session));
    if ((step & STEP_STOP) == STEP_END_INPUT)
        http_session_end_input(session);
    if ((step & STEP_STOP) == STEP_STOP) {
        all->stopping = true;
        http_session_stop(session);
    }
    if (step & STEP_READ_OUTPUT)
        http_session_produce(session, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct http_limits limits = {512, 4096, 1, 600 * NS_PER_SEC, 600 * NS_PER_SEC};
    struct http_counters counters = {0};
    struct dispatcher dispatcher = {TAILQ_HEAD_INITIALIZER(dispatcher.waiting)};
    struct exchanges all;
    exchanges_init(&all, &limits, &(struct http_service){admit, .counters = &counters},
                   &dispatcher);
    struct http_session session;
    http_session_init(&session, &all, ignore_change);

    for (struct reader in = reader_of(data, len);
         reader_left(&in) && session.phase == SESSION_OPEN;) {
        uint8_t step = read_u8(&in), wanted = read_u8(&in);
        struct reader bytes = read_sub(&in, MIN(wanted, reader_left(&in)));
        http_session_receive(&session, bytes.data, bytes.len);
        take_step(&session, step);
        if (all.replies.bytes > limits.max_buffered_bytes)
            abort();
    }
    http_session_deinit(&session);
    finish_task(&dispatcher);
    if (counters.buffered_bytes || !TAILQ_EMPTY(&dispatcher.waiting))
        abort();
    return 0;
}
