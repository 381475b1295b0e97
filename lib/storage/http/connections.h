/* The connections that a process keeps open, and what lets it fork while they are in use. */
#ifndef HTTP_CONNECTIONS_H
#define HTTP_CONNECTIONS_H

#include <curl/curl.h>
#include <stdbool.h>

typedef struct connection {
    CURLM *driver; /* it keeps the socket */
    CURL *handle;  /* NULL if memory was short */
} connection;

/* Waits if too many are in use. Forks are held off until it is given back. */
connection take_connection(void);

/* One that has failed is not kept: after some failures, libcurl takes no more options for it. */
void give_connection(connection given, bool works);

/* As curl_easy_perform, but a fork may come while it waits for the server. */
CURLcode perform(connection self);

/* These go around calls into OpenSSL, whose locks a forked child could otherwise find taken. They
 * do not nest. */
void hold_forks(void);
void allow_forks(void);

/* These go around the use of an account that a request may update. */
void lock_accounts(void);
void unlock_accounts(void);

#endif
