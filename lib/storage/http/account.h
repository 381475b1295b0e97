/* Where a URL's requests go, and who signs them: for s3://, by AWS's variables and shared files. */
#ifndef HTTP_ACCOUNT_H
#define HTTP_ACCOUNT_H

#include "engines/common/basics.h"

static inline void free_text(char *const *text) {
    free(*text);
}

typedef struct account {
    bool is_s3;
    char bucket[256];
    char endpoint[1024]; /* empty for AWS's own */
    char region[64];
    char style[16]; /* of addressing: "virtual" puts the bucket into the host's name */
    char ca_bundle[SW_PATH_SIZE], ca_folder[SW_PATH_SIZE];
    char key_id[256], secret[256], token[8192]; /* all empty for a public bucket */
    const char *needs_tool; /* the profile's key by which AWS's own tools would fetch those */
} account;

/* Checks the URL. *key points into it: past the bucket for s3://, and otherwise to its start. */
sw_status account_for(const char *url, account *result, const char **key, sw_error *error);

/* Reads the credentials again, since a tool may have renewed them. Tells whether they changed. */
bool renew_credentials(account *self);

#endif
