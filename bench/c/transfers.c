/* The limit for a bucket: signed requests on some threads, with no checksum and nothing to decode.
 *
 *     transfers get|put URL PIECES PIECE_BYTES BATCH BATCHES THREADS
 *
 * A get takes pieces of one object in a random order, and a put makes an object of each. A batch
 * starts when the one before has ended. The first is not timed, unless it is the only one. */
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_THREADS 256

static const char *url;
static bool is_put;
static size_t pieces, size, batch, batches;
static char *memory;
static _Atomic size_t *taken; /* of each batch */
static pthread_barrier_t batch_ends;
static double began;

static void check(bool succeeded, const char *what) {
    if (!succeeded) {
        (void)fprintf(stderr, "error: cannot %s\n", what);
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    check(clock_gettime(CLOCK_MONOTONIC, &time) == 0, "read the clock");
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

typedef struct place {
    char *at;
    size_t left;
} place;

static size_t copy(char *data, size_t each, size_t count, void *context) {
    place *self = context;
    size_t bytes = each * count < self->left ? each * count : self->left;
    memcpy(is_put ? data : self->at, is_put ? self->at : data, bytes);
    self->at += bytes;
    self->left -= bytes;
    return bytes;
}

#define SET(option, value) check(!curl_easy_setopt(handle, CURLOPT_##option, value), "set " #option)

static void transfer(CURL *handle, size_t piece, size_t slot) {
    char text[1024];
    place bytes = {memory + slot * size, size};
    if (is_put) {
        (void)snprintf(text, sizeof text, "%s/%zu", url, piece);
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)size);
        SET(READFUNCTION, copy);
        SET(READDATA, &bytes);
    } else {
        (void)snprintf(text, sizeof text, "%zu-%zu", piece * size, (piece + 1) * size - 1);
        SET(RANGE, text);
        SET(WRITEFUNCTION, copy);
        SET(WRITEDATA, &bytes);
    }
    SET(URL, is_put ? text : url);
    check(curl_easy_perform(handle) == CURLE_OK && bytes.left == 0, "transfer a piece");
}

static void *work(void *is_first) {
    CURL *handle = curl_easy_init();
    struct curl_slist *headers = curl_slist_append(NULL, "x-amz-content-sha256: UNSIGNED-PAYLOAD");
    check(handle && headers, "start libcurl");
    SET(HTTPHEADER, headers);
    SET(AWS_SIGV4, "aws:amz:us-east-1:s3");
    SET(USERNAME, getenv("AWS_ACCESS_KEY_ID"));
    SET(PASSWORD, getenv("AWS_SECRET_ACCESS_KEY"));
    SET(FAILONERROR, 1L);
    SET(NOSIGNAL, 1L);
    SET(EXPECT_100_TIMEOUT_MS, 0L);
    SET(BUFFERSIZE, 128L << 10);
    SET(UPLOAD_BUFFERSIZE, 256L << 10);
    for (size_t number = 0; number < batches; number++) {
        if (is_first && number <= 1)
            began = now();
        /* A large prime visits every piece once. */
        for (size_t i; (i = taken[number]++) < batch;)
            transfer(handle, (number * batch + i) * 2654435761U % pieces, i);
        (void)pthread_barrier_wait(&batch_ends);
    }
    return NULL;
}

int main(int argc, char **argv) {
    check(argc == 8, "go without seven arguments");
    is_put = strcmp(argv[1], "put") == 0;
    url = argv[2];
    pieces = strtoul(argv[3], NULL, 10);
    size = strtoul(argv[4], NULL, 10);
    batch = strtoul(argv[5], NULL, 10);
    batches = strtoul(argv[6], NULL, 10);
    unsigned threads = (unsigned)strtoul(argv[7], NULL, 10);
    check(pieces && size && batch && batches && threads && threads <= MOST_THREADS,
          "use these numbers");
    pthread_attr_t small;
    taken = calloc(batches, sizeof *taken);
    memory = calloc(batch, size);
    check(taken && memory && !pthread_barrier_init(&batch_ends, NULL, threads) &&
              !pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 1 << 20) &&
              !curl_global_init(CURL_GLOBAL_DEFAULT),
          "start");
    /* Noise, since a server may compress what it stores. */
    for (uint64_t at = 0, state = 1; at < batch * size; at++)
        memory[at] = (char)((state = state * 6364136223846793005U + 1) >> 56);
    for (unsigned i = 1; i < threads; i++)
        check(pthread_create(&(pthread_t){0}, &small, work, NULL) == 0, "start a thread");
    work(&began);
    printf("{\"seconds\": %f}\n", (now() - began) / (double)(batches - (batches > 1)));
}
