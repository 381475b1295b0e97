#include "objects.h"

#include <libdeflate.h>

static void free_text(char *const *text) {
    free(*text);
}

sw_status head_object(account *owner, const char *key, object_info *info, bool *exists,
                      sw_error *error) {
    SCOPED(free_request) request head = {.method = "HEAD", .key = key};
    sw_status status = send_request(owner, &head, error);
    /* Only the reply to a GET has a body that tells why. */
    if (status == SW_E_IO && (head.code == 400 || head.code == 403 || head.code == 405)) {
        free_request(&head);
        head = (request){.method = "GET", .key = key, .data = &(char){0}, .size = 1};
        status = send_request(owner, &head, error);
        head.info.size = head.code == 416 ? 0 : head.info.size;
    }
    *exists = status == SW_OK;
    *info = *exists ? head.info : (object_info){0};
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

sw_status get_object(account *owner, const char *key, uint64_t offset, void *data, size_t size,
                     size_t *got, object_info *info, sw_error *error) {
    SCOPED(free_request)
    request get = {.method = "GET", .key = key, .data = data, .offset = offset, .size = size};
    TRY(send_request(owner, &get, error));
    *got = get.got;
    if (info)
        *info = get.info;
    return SW_OK;
}

/* The server checks it before it stores anything. It is the CRC-32 in big-endian, in base64. */
static sw_status make_checksum(payload bytes, char line[48], sw_error *error) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char piece[64 * KIB];
    uint32_t crc = bytes.data ? libdeflate_crc32(0, bytes.data, bytes.size) : 0;
    for (uint64_t at = 0; !bytes.data && at < bytes.size; at += sizeof piece) {
        size_t size = least(sizeof piece, bytes.size - at);
        TRY(sw_file_read(bytes.file, at, piece, size, error));
        crc = libdeflate_crc32(crc, piece, size);
    }
    char text[7] = "";
    for (int i = 0; i < 6; i++)
        text[i] = digits[((uint64_t)crc << 4 >> (30 - 6 * i)) & 63];
    (void)snprintf(line, 48, "x-amz-checksum-crc32: %s==", text);
    return SW_OK;
}

sw_status put_object(account *owner, const char *key, payload bytes, const char *tag,
                     object_info *info, sw_error *error) {
    char checksum[48];
    char mark[64];
    char condition[TAG_SIZE + 16];
    uint64_t number = random_number();
    if (bytes.size > LARGEST_OBJECT)
        return FAIL_OS(error, EFBIG, "an object cannot be larger than 5 GiB");
    TRY(make_checksum(bytes, checksum, error));
    (void)snprintf(mark, sizeof mark, PUT_HEADER ": %" PRIx64, number);
    (void)snprintf(condition, sizeof condition, "%s: %s",
                   tag && *tag ? "If-Match" : "If-None-Match", tag && *tag ? tag : "*");
    SCOPED(free_request)
    request put = {.method = "PUT",
                   .key = key,
                   .headers = {checksum, mark, tag ? condition : NULL},
                   .sent = bytes};
    sw_status status = send_request(owner, &put, error);
    bool is_refused = status == SW_E_IO &&
                      (error->os_errno == EEXIST || (error->os_errno == ENOENT && tag && *tag));
    /* It may be an earlier try, whose reply was lost, that has changed the object. */
    if ((is_refused && put.was_repeated) || (status == SW_OK && !*put.info.tag)) {
        TRY(head_object(owner, key, &put.info, &(bool){false}, error));
        is_refused = put.info.put != number;
        status = SW_OK;
    }
    if (is_refused) {
        const char *slash = strrchr(key, '/');
        sw_fail(error, SW_E_LOCKED, 0, "another writer has changed or deleted file %s",
                QUOTED(slash ? slash + 1 : key));
        error->os_errno = EAGAIN;
        return SW_E_LOCKED;
    }
    if (status == SW_OK)
        *info = put.info;
    info->size = status == SW_OK ? bytes.size : info->size;
    return status;
}

sw_status copy_object(account *owner, const char *from, const char *to, object_info *info,
                      sw_error *error) {
    SCOPED(free_text) char *source = escaped(from, true);
    SCOPED(free_text) char *line = NULL;
    if (!source || asprintf(&line, "x-amz-copy-source: /%s/%s", owner->bucket, source) < 0) {
        line = NULL;
        return NO_MEMORY(error);
    }
    /* A copy that fails late does so inside a reply of 200, which then has another root. */
    SCOPED(free_request)
    request copy = {.method = "PUT", .key = to, .headers = {line}, .root = "CopyObjectResult"};
    TRY(send_request(owner, &copy, error));
    return info ? head_object(owner, to, info, &(bool){false}, error) : SW_OK;
}

sw_status delete_object(account *owner, const char *key, sw_error *error) {
    SCOPED(free_request) request removal = {.method = "DELETE", .key = key};
    sw_status status = send_request(owner, &removal, error);
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

typedef struct listing {
    const char *prefix;
    sw_name_visitor visit;
    void *context;
    bool is_truncated;
    char *token;
} listing;

static sw_status take_element(void *context, const char *name, const char *text, sw_error *error) {
    listing *self = context;
    size_t length = strlen(self->prefix);
    if (strcmp(name, "IsTruncated") == 0)
        self->is_truncated = strcmp(text, "true") == 0;
    if (strcmp(name, "NextContinuationToken") == 0 && !self->token)
        return (self->token = escaped(text, false)) ? SW_OK : NO_MEMORY(error);
    /* The prefix itself comes back too, and may be the key by which a tool marks a folder. */
    if ((strcmp(name, "Key") != 0 && strcmp(name, "Prefix") != 0) ||
        strncmp(text, self->prefix, length) != 0 || !text[length])
        return SW_OK;
    char part[1025];
    (void)snprintf(part, sizeof part, "%.*s", (int)strcspn(text + length, "/"), text + length);
    return self->visit(self->context, *part ? part : "/", error);
}

static sw_status list_page(account *owner, listing *self, bool only_one, sw_error *error) {
    SCOPED(free_text) char *prefix = escaped(self->prefix, false);
    SCOPED(free_text) char *token = self->token;
    SCOPED(free_text) char *query = NULL;
    self->token = NULL;
    self->is_truncated = false;
    if (!prefix || asprintf(&query, "%s%s%sdelimiter=%%2F&list-type=2&max-keys=%d&prefix=%s",
                            token ? "continuation-token=" : "", token ? token : "",
                            token ? "&" : "", only_one ? 2 : 1000, prefix) < 0) {
        query = NULL;
        return NO_MEMORY(error);
    }
    SCOPED(free_request)
    request list = {.method = "GET", .key = "", .query = query, .root = "ListBucketResult"};
    TRY(send_request(owner, &list, error));
    TRY(visit_elements(&list, take_element, self, error));
    if (self->is_truncated && (!self->token || (token && strcmp(token, self->token) == 0)))
        return FAIL_OS(error, EIO, "the server's listing is cut short, and tells no way to go on");
    return SW_OK;
}

sw_status list_objects(account *owner, const char *prefix, bool only_one, sw_name_visitor visit,
                       void *context, sw_error *error) {
    if (!owner->is_s3)
        return FAIL(error, SW_E_UNSUPPORTED, "a folder cannot be listed over plain HTTP");
    listing state = {.prefix = prefix, .visit = visit, .context = context};
    sw_status status;
    do
        status = list_page(owner, &state, only_one, error);
    while (status == SW_OK && state.is_truncated && !only_one);
    free(state.token);
    return status;
}
