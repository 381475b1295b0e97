#include "stream/proof.h"

#include <errno.h>
#include <sodium.h>

#include "base/system.h"

/* A writer that is flooded may hang up before it has seen the knock. */
#define ATTEMPTS 8
#define PAUSE 0.01

enum {
    KNOCK,
    WRITERS_PROOF,
    READERS_PROOF
};

sw_status swi_proof_init(sw_error *error) {
    return sodium_init() >= 0 ? SW_OK : sw_fail(error, SW_E_IO, EIO, "libsodium cannot start");
}

void swi_random_token(swi_token *token) {
    randombytes_buf(token->bytes, sizeof token->bytes);
}

bool swi_tokens_match(const swi_token *a, const swi_token *b) {
    return crypto_verify_32(a->bytes, b->bytes) == 0;
}

static swi_token tag_of(const swi_token *secret, uint64_t place, uint64_t rank,
                        swi_token readers_nonce, swi_token writers_nonce) {
    struct {
        uint64_t place, rank;
        swi_token nonces[2];
    } message = {place, rank, {readers_nonce, writers_nonce}};
    swi_token tag;
    (void)crypto_auth_hmacsha256(tag.bytes, (const unsigned char *)&message, sizeof message,
                                 secret->bytes);
    return tag;
}

bool swi_answer_knock(const swi_token *secret, uint64_t rank, const swi_challenge *knock,
                      swi_challenge *answer, swi_token *expected) {
    swi_token right = tag_of(secret, KNOCK, rank, knock->nonce, (swi_token){0});
    if (!swi_tokens_match(&right, &knock->tag))
        return false;
    swi_random_token(&answer->nonce);
    answer->tag = tag_of(secret, WRITERS_PROOF, rank, knock->nonce, answer->nonce);
    *expected = tag_of(secret, READERS_PROOF, rank, knock->nonce, answer->nonce);
    return true;
}

static sw_status exchange(const swi_token *secret, uint64_t rank, const swi_link *link,
                          double timeout, sw_error *error) {
    swi_challenge knock, answer;
    swi_random_token(&knock.nonce);
    knock.tag = tag_of(secret, KNOCK, rank, knock.nonce, (swi_token){0});
    SW_TRY(swi_link_send_all(link, SWI_BYTES_OF(knock), timeout, error));
    SW_TRY(swi_link_receive_all(link, &answer, sizeof answer, timeout, error));
    swi_token right = tag_of(secret, WRITERS_PROOF, rank, knock.nonce, answer.nonce);
    if (!swi_tokens_match(&right, &answer.tag))
        return sw_fail(error, SW_E_IO, EACCES,
                       "what listens there has another secret than the contact file");
    swi_token proof = tag_of(secret, READERS_PROOF, rank, knock.nonce, answer.nonce);
    return swi_link_send_all(link, SWI_BYTES_OF(proof), timeout, error);
}

sw_status swi_call_writer(const swi_token *secret, uint64_t rank, const swi_address *address,
                          double timeout, swi_link *link, sw_error *error) {
    for (int attempt = 1;; attempt++) {
        sw_status status = swi_link_connect(address, swi_now() + timeout, link, error);
        if (status == SW_OK)
            status = exchange(secret, rank, link, timeout, error);
        if (status == SW_OK)
            return SW_OK;
        swi_link_close(link);
        if (attempt == ATTEMPTS || (error->os_errno != ECONNRESET && error->os_errno != EPIPE))
            return swi_add_context(error, "writer rank %u at %s, port %u", (unsigned)rank,
                                   address->host, (unsigned)address->port);
        swi_sleep(PAUSE * attempt);
    }
}
