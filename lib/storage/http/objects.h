/* The calls on objects, by their keys. They fail as send_request does. */
#ifndef HTTP_OBJECTS_H
#define HTTP_OBJECTS_H

#include "request.h"

#define LARGEST_OBJECT ((uint64_t)5 << 30) /* of one put or copy */

/* A missing object is no failure. */
sw_status head_object(account *owner, const char *key, object_info *info, bool *exists,
                      sw_error *error);

/* Reads up to `size` bytes, which is not 0. `info` may be NULL. */
sw_status get_object(account *owner, const char *key, uint64_t offset, void *data, size_t size,
                     size_t *got, object_info *info, sw_error *error);

/* `tag` is the ETag that the object must have: empty if it must not exist, or NULL for any.
 * Otherwise the result is SW_E_LOCKED. It may point into *info, which gets the new object's. */
sw_status put_object(account *owner, const char *key, payload bytes, const char *tag,
                     object_info *info, sw_error *error);

sw_status copy_object(account *owner, const char *from, const char *to, object_info *info,
                      sw_error *error);

/* A missing object is no failure. */
sw_status delete_object(account *owner, const char *key, sw_error *error);

/* Visits the objects and folders whose keys are `prefix` and one more part. With `only_one`, it
 * stops after the first. */
sw_status list_objects(account *owner, const char *prefix, bool only_one, sw_name_visitor visit,
                       void *context, sw_error *error);

#endif
