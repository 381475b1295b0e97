/* One request, with its retries, on a connection that is kept for the next. Any thread may make
 * one, also after a fork. */
#ifndef HTTP_REQUEST_H
#define HTTP_REQUEST_H

#include "account.h"

#define TAG_SIZE 128
#define PUT_HEADER "x-amz-meta-stepwell-put"

/* What a reply says of an object. */
typedef struct object_info {
    uint64_t size;
    char tag[TAG_SIZE];   /* its ETag, or empty */
    uint64_t put;         /* the random number of the put that made it, or 0 if that was not ours */
    time_t modified, age; /* both by the server's clock */
} object_info;

/* Bytes to send: in memory, or else at the start of a file. */
typedef struct payload {
    const void *data;
    const sw_file *file;
    uint64_t size;
} payload;

typedef sw_status (*element_visitor)(void *context, const char *name, const char *text,
                                     sw_error *error);

typedef struct request {
    const char *method;
    const char *key;        /* as account_for gives it */
    const char *query;      /* escaped, and sorted by name; or NULL */
    const char *headers[4]; /* any may be NULL */
    payload sent;

    /* With `data`, this range is asked for. Any other reply is XML, or empty. */
    void *data;
    uint64_t offset;
    size_t size;
    const char *root; /* the XML reply must have this element at its top, or is asked for again */

    /* The outcome. */
    long code;
    size_t got;
    object_info info;
    char *xml;
    size_t xml_size;
} request;

/* Succeeds for a 2xx, and for a range past the end. A missing object gives ENOENT, a refusal
 * EACCES, and a condition that does not hold EEXIST. Call free_request in any case. */
sw_status send_request(account *shared, request *self, sw_error *error);
void free_request(request *self);

/* Visits each element of the XML reply that has no other inside, as it ends. */
sw_status visit_elements(const request *self, element_visitor visit, void *context,
                         sw_error *error);

/* Escapes all but unreserved characters, and with `keeps_slashes`, those. NULL if memory is short;
 * release it with free. */
char *escaped(const char *text, bool keeps_slashes);

/* Never 0. */
uint64_t random_number(void);

void sleep_for(double seconds);

#endif
