#include "objects.h"

#include <ctype.h>
#include <libdeflate.h>
#include <openssl/evp.h>

#include "connections.h"

static sw_status ignore_name(void *context, const char *name, sw_error *error) {
    (void)context;
    (void)name;
    (void)error;
    return SW_OK;
}

/* S3 tells only those who may list a bucket that a key is missing, and refuses the others. So a
 * refusal means the same if the dataset's header can still be read, and its folder not be listed.
 */
static bool hides_absence(account *owner, const char *key) {
    const char *slash = strrchr(key, '/');
    size_t length = slash ? (size_t)(slash + 1 - key) : 0;
    char text[SW_PATH_SIZE + sizeof "header"];
    sw_error cause;
    (void)snprintf(text, sizeof text, "%.*sheader", (int)length, key);
    SCOPED(free_request) request head = {.method = "HEAD", .key = text};
    if (length >= SW_PATH_SIZE || strcmp(text, key) == 0 || send_request(owner, &head, &cause))
        return false;
    text[length] = '\0';
    return !owner->is_s3 || (list_objects(owner, text, true, ignore_name, NULL, &cause) != SW_OK &&
                             cause.os_errno == EACCES);
}

static sw_status send_get(account *owner, request *get, sw_error *error) {
    sw_status status = send_request(owner, get, error);
    if (status == SW_OK || get->code != 403 || !hides_absence(owner, get->key))
        return status;
    const char *slash = strrchr(get->key, '/');
    return FAIL_OS(error, ENOENT, "GET of %s: there is no such object, or it is forbidden (403)",
                   QUOTED(slash ? slash + 1 : get->key));
}

sw_status head_object(account *owner, const char *key, object_info *info, bool *exists,
                      sw_error *error) {
    SCOPED(free_request) request head = {.method = "HEAD", .key = key};
    sw_status status = send_request(owner, &head, error);
    /* Only the reply to a GET has a body that tells why. */
    if (status == SW_E_IO && (head.code == 400 || head.code == 403 || head.code == 405)) {
        free_request(&head);
        head = (request){.method = "GET", .key = key, .data = &(char){0}, .size = 1};
        status = send_get(owner, &head, error);
    }
    *exists = status == SW_OK;
    *info = *exists ? head.info : (object_info){0};
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

sw_status get_object(account *owner, const char *key, uint64_t offset, void *data, size_t size,
                     size_t *got, object_info *info, sw_error *error) {
    SCOPED(free_request)
    request get = {.method = "GET", .key = key, .data = data, .offset = offset, .size = size};
    TRY(send_get(owner, &get, error));
    *got = get.got;
    if (info)
        *info = get.info;
    return SW_OK;
}

static bool lacks_tls(const account *owner) {
    return strncmp(owner->endpoint, "http:", 5) == 0;
}

static void free_digest(EVP_MD_CTX *const *digest) {
    EVP_MD_CTX_free(*digest);
}

/* Makes the header by which the server checks the bytes before it stores them. Some servers pass
 * over the CRC, so where no TLS guards the bytes it is the slower MD5, which all check. */
static sw_status make_checksum(const account *owner, payload bytes, char line[64],
                               sw_error *error) {
    bool is_plain = lacks_tls(owner);
    SCOPED(free_digest) EVP_MD_CTX *md5 = is_plain ? EVP_MD_CTX_new() : NULL;
    hold_forks();
    bool works = !is_plain || (md5 && EVP_DigestInit_ex(md5, EVP_md5(), NULL));
    allow_forks();
    char piece[64 * KIB];
    uint32_t crc = 0;
    for (uint64_t at = 0; works && at < bytes.size; at += sizeof piece) {
        size_t size = least(sizeof piece, bytes.size - at);
        const char *data = bytes.data ? (const char *)bytes.data + at : piece;
        TRY(bytes.data ? SW_OK : sw_file_read(bytes.file, at, piece, size, error));
        if (md5)
            works = EVP_DigestUpdate(md5, data, size);
        else
            crc = libdeflate_crc32(crc, data, size);
    }
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned size = sizeof crc;
    memcpy(sum, &(uint32_t){htobe32(crc)}, size);
    if (!works || (md5 && !EVP_DigestFinal_ex(md5, sum, &size)))
        return FAIL(error, SW_E_UNSUPPORTED, "OpenSSL gives no MD5; use an https:// endpoint");
    char *end = stpcpy(line, md5 ? "Content-MD5: " : "x-amz-checksum-crc32: ");
    (void)EVP_EncodeBlock((unsigned char *)end, sum, (int)size);
    return SW_OK;
}

sw_status put_object(account *owner, const char *key, payload bytes, const char *tag,
                     object_info *info, sw_error *error) {
    char checksum[64];
    char mark[64];
    char condition[TAG_SIZE + 16];
    uint64_t number = random_number();
    if (bytes.size > LARGEST_OBJECT)
        return FAIL_OS(error, EFBIG, "an object cannot be larger than 5 GiB");
    TRY(make_checksum(owner, bytes, checksum, error));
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
    if (is_refused || (status == SW_OK && !*put.info.tag)) {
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
    bool is_truncated, is_encoded, has_visited;
    char *token;
} listing;

static sw_status take_paging(void *context, const char *name, const char *text, sw_error *error) {
    listing *self = context;
    if (strcmp(name, "IsTruncated") == 0)
        self->is_truncated = strcmp(text, "true") == 0;
    if (strcmp(name, "EncodingType") == 0)
        self->is_encoded = strcmp(text, "url") == 0;
    if (strcmp(name, "NextContinuationToken") == 0 && !self->token)
        return (self->token = escaped(text, false)) ? SW_OK : NO_MEMORY(error);
    return SW_OK;
}

/* S3 writes a space as a plus. */
static void decode(char *text) {
    for (const char *from = text; *from; text++, from++) {
        bool is_escape =
            from[0] == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2]);
        *text = (char)(is_escape      ? strtol((char[]){from[1], from[2], 0}, NULL, 16)
                       : *from == '+' ? ' '
                                      : *from);
        from += is_escape ? 2 : 0;
    }
    *text = '\0';
}

static sw_status take_key(void *context, const char *name, const char *text, sw_error *error) {
    listing *self = context;
    size_t length = strlen(self->prefix);
    if (strcmp(name, "Key") != 0 && strcmp(name, "Prefix") != 0)
        return SW_OK;
    char key[SW_PATH_SIZE];
    (void)snprintf(key, sizeof key, "%s", text);
    if (self->is_encoded)
        decode(key);
    /* The prefix itself comes back too, and may be the key by which a tool marks a folder. */
    if (strncmp(key, self->prefix, length) != 0 || !key[length])
        return SW_OK;
    *strchrnul(key + length + 1, '/') = '\0';
    self->has_visited = true;
    return self->visit(self->context, key + length, error);
}

static sw_status add_to_sum(void *sum, const char *name, const char *text, sw_error *error) {
    (void)error;
    if (strcmp(name, "Key") == 0 || strcmp(name, "IsTruncated") == 0 ||
        strcmp(name, "EncodingType") == 0 || strcmp(name, "Prefix") == 0)
        *(uint32_t *)sum = libdeflate_crc32(*(uint32_t *)sum, text, strlen(text) + 1);
    return SW_OK;
}

/* A listing has no checksum, and a writer that missed a key could lose that file. So without TLS it
 * is asked for until two agree, or the folder has shown that it keeps changing. */
static sw_status fetch_page(account *owner, request *list, sw_error *error) {
    uint32_t sums[6] = {0};
    for (size_t turn = 0; turn < sizeof sums / sizeof *sums; turn++) {
        TRY(send_request(owner, list, error));
        TRY(visit_elements(list, add_to_sum, &sums[turn], error));
        if (!lacks_tls(owner) || (turn > 0 && sums[turn] == sums[turn - 1]))
            break;
    }
    return SW_OK;
}

/* Keys are asked for in URL encoding, since XML cannot hold all that they may have. */
static sw_status list_page(account *owner, listing *self, bool only_one, sw_error *error) {
    SCOPED(free_text) char *prefix = escaped(self->prefix, false);
    SCOPED(free_text) char *token = self->token;
    SCOPED(free_text) char *query = NULL;
    self->token = NULL;
    self->is_truncated = self->is_encoded = false;
    if (!prefix ||
        asprintf(&query, "%s%s%sdelimiter=%%2F&encoding-type=url&list-type=2&max-keys=%d&prefix=%s",
                 token ? "continuation-token=" : "", token ? token : "", token ? "&" : "",
                 only_one ? 2 : 1000, prefix) < 0) {
        query = NULL;
        return NO_MEMORY(error);
    }
    SCOPED(free_request)
    request list = {.method = "GET", .key = "", .query = query, .root = "ListBucketResult"};
    TRY(fetch_page(owner, &list, error));
    TRY(visit_elements(&list, take_paging, self, error));
    TRY(visit_elements(&list, take_key, self, error));
    if (self->is_truncated && (!self->token || (token && strcmp(token, self->token) == 0)))
        return FAIL_OS(error, EIO, "the server's listing is cut short, and tells no way to go on");
    return SW_OK;
}

sw_status list_objects(account *owner, const char *prefix, bool only_one, sw_name_visitor visit,
                       void *context, sw_error *error) {
    if (!owner->is_s3)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "a web server's folder cannot be listed or written; give a bucket as s3://");
    listing state = {.prefix = prefix, .visit = visit, .context = context};
    sw_status status;
    do
        status = list_page(owner, &state, only_one, error);
    while (status == SW_OK && state.is_truncated && !(only_one && state.has_visited));
    free(state.token);
    return status;
}
