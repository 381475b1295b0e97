/* How the two ends of a link prove that they know the contact file's secret, without sending it.
 *
 *   reader -> writer   its nonce, and a tag of that: the knock
 *   writer -> reader   its own nonce, and a tag of both
 *   reader -> writer   another tag of both
 *
 * A tag is HMAC-SHA-256 of its place in this exchange, the writer's rank and the nonces. The knock
 * alone proves nothing, since it could be replayed. But it tells a reader from a stranger in the
 * first bytes, so that strangers get no tag and cannot crowd readers out. */
#ifndef SWI_PROOF_H
#define SWI_PROOF_H

#include "net/link.h"

typedef struct swi_token {
    unsigned char bytes[32];
} swi_token;

typedef struct swi_challenge {
    swi_token nonce, tag;
} swi_challenge;

/* Comes before any other function here. */
sw_status swi_proof_init(sw_error *error);

void swi_random_token(swi_token *token);

/* The writer's side. The first returns whether the knock is good, and if so fills *answer and the
 * tag to expect. The second takes the same time wherever the tags differ. */
bool swi_answer_knock(const swi_token *secret, uint64_t rank, const swi_challenge *knock,
                      swi_challenge *answer, swi_token *expected);
bool swi_tokens_match(const swi_token *a, const swi_token *b);

/* The reader's side: it connects to a writer rank, and goes through the exchange. A wrong secret
 * gives SW_E_IO with EACCES. */
sw_status swi_call_writer(const swi_token *secret, uint64_t rank, const swi_address *address,
                          double timeout, swi_link *link, sw_error *error);

#endif
