// A pretend shop for `./dev demo` to profile. Threads serve made-up requests with real work, until
// a signal ends it.
//
//     shop [shop|search|login [REQUESTS_PER_SECOND [coupons]]]
//
// The first word picks the requests, and "coupons" is a slow new feature.

#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum {
    PRODUCTS = 4096,
    PAGE_ROWS = 400,
    CART_ITEMS = 2000,
    HASH_ROUNDS = 400000,
    WORKERS = 3,
    WORD_SIZE = 16,
    COUPONS = 12,
};

struct product {
    char name[2 * WORD_SIZE];
    unsigned cents;
    float rating;
};

// A thread's own state.
struct session {
    unsigned seed;
    const struct product *found[PRODUCTS];
    size_t found_count;
    char page[65536];
    size_t page_len;
};

static const char *const materials[] = {"copper", "walnut", "linen", "enamel", "glass", "steel"};
static const char *const goods[] = {"kettle", "lantern", "teapot", "compass", "basket", "mirror"};
static struct product catalog[PRODUCTS]; // constant once the threads run, as are these
static const char *service = "shop";
static double requests_per_second = 300;
static int has_coupons;

static unsigned pick(struct session *session, size_t below)
{
    return (unsigned)rand_r(&session->seed) % below;
}

static void stock_catalog(void)
{
    static struct session session;
    for (struct product *product = catalog; product < catalog + PRODUCTS; product++) {
        snprintf(product->name, sizeof product->name, "%s & %s",
                 materials[pick(&session, COUNT(materials))], goods[pick(&session, COUNT(goods))]);
        product->cents = 100 + pick(&session, 20000);
        product->rating = (float)pick(&session, 500) / 100;
    }
}

// Searching

static unsigned smaller(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static unsigned edit_distance(const char *word, const char *other)
{
    size_t len = strnlen(word, WORD_SIZE);
    unsigned row[WORD_SIZE + 1];
    for (unsigned i = 0; i <= len; i++)
        row[i] = i;
    for (; *other; other++) {
        unsigned diagonal = row[0]++;
        for (size_t i = 1; i <= len; i++) {
            unsigned replaced = diagonal + (word[i - 1] != *other);
            diagonal = row[i];
            row[i] = smaller(replaced, 1 + smaller(row[i], row[i - 1]));
        }
    }
    return row[len];
}

static void find_similar(struct session *session, const char *word)
{
    session->found_count = 0;
    for (const struct product *product = catalog; product < catalog + PRODUCTS; product++)
        if (edit_distance(word, strrchr(product->name, ' ') + 1) <= 2)
            session->found[session->found_count++] = product;
}

static double score(const struct product *product)
{
    return product->rating / log(product->cents);
}

static int by_score(const void *left, const void *right)
{
    double a = score(*(const struct product *const *)left);
    double b = score(*(const struct product *const *)right);
    return (a < b) - (a > b);
}

static void rank_results(struct session *session)
{
    qsort(session->found, session->found_count, sizeof *session->found, by_score);
}

// Rendering

static void write_char(struct session *session, char c)
{
    if (session->page_len < sizeof session->page - 1)
        session->page[session->page_len++] = c;
    session->page[session->page_len] = '\0';
}

static void write_text(struct session *session, const char *text)
{
    while (*text)
        write_char(session, *text++);
}

static void write_escaped(struct session *session, const char *text)
{
    for (; *text; text++) {
        if (*text == '&')
            write_text(session, "&amp;");
        else
            write_char(session, *text);
    }
}

static void write_price(struct session *session, uint64_t cents)
{
    char text[32];
    snprintf(text, sizeof text, "$%.2f", (double)cents / 100);
    write_text(session, text);
}

static void render_results(struct session *session)
{
    for (size_t i = 0; i < session->found_count && i < PAGE_ROWS; i++) {
        write_text(session, "<li>");
        write_escaped(session, session->found[i]->name);
        write_price(session, session->found[i]->cents);
    }
}

// Checking out

static void receive_cart(struct session *session)
{
    for (int i = 0; i < CART_ITEMS; i++) {
        char item[32];
        snprintf(item, sizeof item, "item=%u&", pick(session, PRODUCTS));
        write_text(session, item);
    }
}

static void parse_cart(struct session *session)
{
    session->found_count = 0;
    for (char *at = session->page; (at = strstr(at, "item=")) && session->found_count < PRODUCTS;)
        session->found[session->found_count++] = &catalog[strtoul(at + 5, &at, 10) % PRODUCTS];
}

// Halves the cart again and again, so that the flame graph has some recursion to show.
static uint64_t price_bundle(const struct product *const *items, size_t count)
{
    if (count <= 1)
        return count ? items[0]->cents : 0;
    uint64_t first = price_bundle(items, count / 2);
    uint64_t second = price_bundle(items + count / 2, count - count / 2);
    return first + second - (uint64_t)cbrt((double)(first + second));
}

static unsigned count_in_cart(const struct session *session, const char *good)
{
    unsigned count = 0;
    for (size_t i = 0; i < session->found_count; i++)
        count += strstr(session->found[i]->name, good) != NULL;
    return count;
}

static uint64_t apply_coupons(struct session *session, uint64_t cents)
{
    for (int coupon = 0; coupon < COUPONS; coupon++) {
        const char *good = goods[pick(session, COUNT(goods))];
        for (size_t i = 0; i < COUNT(materials); i++)
            cents -= count_in_cart(session, good) / 100;
    }
    return cents;
}

static uint64_t hash_bytes(uint64_t hash, const void *data, size_t len)
{
    for (const unsigned char *byte = data; len--; byte++)
        hash = (hash ^ *byte) * 0x100000001b3; // FNV-1a
    return hash;
}

static uint64_t stretch_password(const char *password)
{
    uint64_t key = hash_bytes(0xcbf29ce484222325, password, strlen(password));
    for (uint32_t round = 0; round < HASH_ROUNDS; round++)
        key = hash_bytes(key, &round, sizeof round);
    return key;
}

// Serving

static void handle_search(struct session *session)
{
    char word[WORD_SIZE];
    snprintf(word, sizeof word, "%s", goods[pick(session, COUNT(goods))]);
    word[pick(session, strlen(word))] = 'x'; // a slip of the finger
    find_similar(session, word);
    rank_results(session);
    render_results(session);
}

static void handle_checkout(struct session *session)
{
    receive_cart(session);
    parse_cart(session);
    session->page_len = 0;
    render_results(session);
    uint64_t cents = price_bundle(session->found, session->found_count);
    if (has_coupons)
        cents = apply_coupons(session, cents);
    write_price(session, cents);
}

static void handle_login(struct session *session)
{
    char token[32];
    uint64_t key = stretch_password(materials[pick(session, COUNT(materials))]);
    snprintf(token, sizeof token, "%016llx", (unsigned long long)key);
    write_text(session, token);
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void handle_request(struct session *session)
{
    unsigned roll = pick(session, 100);
    session->page_len = 0;
    if (!strcmp(service, "login") || (!strcmp(service, "shop") && roll < 3))
        handle_login(session);
    else if (!strcmp(service, "search") || roll < 60)
        handle_search(session);
    else
        handle_checkout(session);
}

// Requests come at a steady pace, however long each takes.
static void *serve(void *session)
{
    for (;;) {
        double started = seconds(CLOCK_MONOTONIC);
        handle_request(session);
        double rest = WORKERS / requests_per_second - (seconds(CLOCK_MONOTONIC) - started);
        nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(fmax(rest, 0), 0.9) * 1e9)}, NULL);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    service = argc > 1 ? argv[1] : service;
    requests_per_second = argc > 2 ? fmax(strtod(argv[2], NULL), 1) : requests_per_second;
    has_coupons = argc > 3;
    static struct session sessions[WORKERS];
    stock_catalog();
    for (unsigned i = 1; i < WORKERS; i++) {
        pthread_t thread;
        sessions[i].seed = i;
        int error = pthread_create(&thread, NULL, serve, &sessions[i]);
        if (error) {
            fprintf(stderr, "shop: starting a thread: %s\n", strerror(error));
            return 1;
        }
    }
    serve(&sessions[0]);
}
