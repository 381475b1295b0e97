/* The contact file, by which readers find a stream. It is text, so that a copy can be pointed at a
 * tunnel:
 *
 *   Stepwell stream contact 3
 *   SECRET                        in hexadecimal
 *   ADDRESS PORT                  for each writer rank
 *
 * It appears whole, by a rename, and its writer holds its lock. */
#ifndef SWI_CONTACT_H
#define SWI_CONTACT_H

#include "storage/storage.h"
#include "stream/proof.h"

/* All zero is empty. */
typedef struct swi_contact {
    swi_token secret;
    swi_bytes addresses; /* an swi_address for each rank */
} swi_contact;

static inline size_t swi_contact_ranks(const swi_contact *contact) {
    return contact->addresses.size / sizeof(swi_address);
}

static inline const swi_address *swi_contact_address(const swi_contact *contact, size_t rank) {
    return (const swi_address *)contact->addresses.data + rank;
}

void swi_contact_free(swi_contact *contact);

sw_status swi_contact_parse(sw_string text, swi_contact *contact, sw_error *error);

/* SW_E_NO_DATASET if the path has no contact file of this version. */
sw_status swi_contact_read(const char *path, swi_contact *contact, sw_error *error);

/* Withdraw it also after a failure. */
sw_status swi_contact_publish(const char *path, const swi_contact *contact, bool admits_group,
                              sw_lock *lock, sw_error *error);
void swi_contact_withdraw(const char *path, sw_lock *lock);

/* As in sw_engine. */
sw_recognition swi_contact_recognise(const char *path);
void swi_contact_remove_stale(const char *path);

#endif
