#include "request.h"

#include <expat.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/random.h>

#include "connections.h"

#define MOST_XML (16 * MIB)
#define CONNECT_SECONDS 10L
#define STALL_SECONDS 20L
#define RETRY_SECONDS 30.0
#define MOST_UNREACHED 5 /* tries, where the host has never answered */

static atomic_bool has_had_reply, needs_bundle;

/* ---- Small things ---- */

uint64_t random_number(void) {
    uint64_t number = 0;
    while (getrandom(&number, sizeof number, 0) < 0 && errno == EINTR)
        continue;
    return (number ^ (uint64_t)(seconds_now() * 1e9)) | 1;
}

void sleep_for(double seconds) {
    struct timespec left = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

char *escaped(const char *text, bool keeps_slashes) {
    char *all = curl_easy_escape(NULL, text, 0);
    char *result = all ? strdup(all) : NULL;
    curl_free(all);
    for (char *at = result; keeps_slashes && at && (at = strstr(at, "%2F"));) {
        *at++ = '/';
        memmove(at, at + 2, strlen(at + 2) + 1);
    }
    return result;
}

/* ---- XML ---- */

typedef struct walk {
    element_visitor visit;
    void *context;
    sw_error *error;
    sw_status status;
    bool is_leaf;
    size_t size;
    char root[64], text[4096];
} walk;

static void start_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    walk *self = context;
    if (!*self->root)
        (void)snprintf(self->root, sizeof self->root, "%s", name);
    self->is_leaf = true;
    self->size = 0;
}

static void add_text(void *context, const char *text, int size) {
    walk *self = context;
    size_t taken = least((size_t)size, sizeof self->text - 1 - self->size);
    memcpy(self->text + self->size, text, taken);
    self->size += taken;
}

static void end_element(void *context, const char *name) {
    walk *self = context;
    self->text[self->size] = '\0';
    if (self->is_leaf && self->status == SW_OK)
        self->status = self->visit(self->context, name, self->text, self->error);
    self->is_leaf = false;
}

/* Whether it is well-formed. */
static bool walk_xml(const request *self, walk *state) {
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        return false;
    /* A slow copy keeps its connection alive with spaces, which may come before the declaration. */
    size_t blank = self->xml ? strspn(self->xml, " \r\n") : 0;
    XML_SetUserData(parser, state);
    XML_SetElementHandler(parser, start_element, end_element);
    XML_SetCharacterDataHandler(parser, add_text);
    bool is_whole =
        self->xml && XML_Parse(parser, self->xml + blank, (int)(self->xml_size - blank), true);
    XML_ParserFree(parser);
    return is_whole;
}

sw_status visit_elements(const request *self, element_visitor visit, void *context,
                         sw_error *error) {
    walk state = {.visit = visit, .context = context, .error = error};
    return walk_xml(self, &state) ? state.status : NO_MEMORY(error);
}

/* ---- One try ---- */

typedef struct attempt {
    request *request;
    account account;
    CURL *handle;
    uint64_t sent;
    sw_error local_failure;
    CURLcode result;
    char cause[CURL_ERROR_SIZE];
    bool ignores_range, is_wrong; /* the latter: the reply is not what was asked for */
    char error_code[64];          /* S3's. Its message may repeat credentials, so it is not shown */
    char region[64];              /* the bucket's, if the reply tells */
    bool has_whole_head, skips_bundle;
    double clock_offset;
} attempt;

static size_t give_bytes(char *data, size_t size, size_t count, void *context) {
    attempt *self = context;
    const payload *sent = &self->request->sent;
    size = least(size * count, sent->size - self->sent);
    if (sent->data)
        memcpy(data, (const char *)sent->data + self->sent, size);
    else if (size > 0 && sw_file_read(sent->file, self->sent, data, size, &self->local_failure))
        return CURL_READFUNC_ABORT;
    self->sent += size;
    return size;
}

/* libcurl sends again by itself if a kept connection has died. */
static int rewind_bytes(void *context, curl_off_t offset, int origin) {
    attempt *self = context;
    self->sent = (uint64_t)offset;
    return origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static size_t take_bytes(const char *data, size_t size, size_t count, void *context) {
    attempt *self = context;
    request *asked = self->request;
    size *= count;
    (void)curl_easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &asked->code);
    if (asked->data && asked->code / 100 == 2) {
        bool fits = size <= asked->size - asked->got;
        self->ignores_range = asked->code != 206 && (asked->offset > 0 || !fits);
        if (self->ignores_range || !fits)
            return 0;
        memcpy((char *)asked->data + asked->got, data, size);
        asked->got += size;
        return size;
    }
    char *xml =
        asked->xml_size + size > MOST_XML ? NULL : realloc(asked->xml, asked->xml_size + size + 1);
    if (!xml)
        return 0;
    memcpy(xml + asked->xml_size, data, size);
    asked->xml = xml;
    asked->xml_size += size;
    xml[asked->xml_size] = '\0';
    return size;
}

/* Without a body to wait for, libcurl takes a reply whose headers break off for a whole one. */
static size_t take_header(const char *line, size_t size, size_t count, void *context) {
    attempt *self = context;
    if (size * count >= 5 && strncmp(line, "HTTP/", 5) == 0)
        self->has_whole_head = false;
    else if (size * count > 0 && (line[0] == '\r' || line[0] == '\n'))
        self->has_whole_head = true;
    return size * count;
}

static const char *header_of(const attempt *self, const char *name) {
    struct curl_header *found;
    return curl_easy_header(self->handle, name, 0, CURLH_HEADER, -1, &found) ? "" : found->value;
}

static sw_status note_error_code(void *context, const char *name, const char *text,
                                 sw_error *error) {
    (void)error;
    attempt *self = context;
    if (strcmp(name, "Code") == 0)
        (void)snprintf(self->error_code, sizeof self->error_code, "%s", text);
    if (strcmp(name, "Region") == 0)
        (void)snprintf(self->region, sizeof self->region, "%s", text);
    return SW_OK;
}

/* A part must be the one that was asked for, or that part's start if the object ends there. */
static bool is_right_range(const char *text, request *asked) {
    if (strncmp(text, "bytes ", 6) != 0)
        return false;
    char *at;
    uint64_t first = strtoull(text + 6, &at, 10);
    uint64_t end = *at == '-' ? strtoull(at + 1, &at, 10) + 1 : 0;
    bool has_size = at[0] == '/' && at[1] != '*';
    asked->info.size = has_size ? strtoull(at + 1, NULL, 10) : end;
    return first == asked->offset && end == first + asked->got &&
           (asked->got == asked->size || end == asked->info.size);
}

static void read_reply(attempt *self) {
    request *asked = self->request;
    object_info *info = &asked->info;
    time_t date = curl_getdate(header_of(self, "Date"), NULL);
    time_t modified = curl_getdate(header_of(self, "Last-Modified"), NULL);
    *info = (object_info){.size = strtoull(header_of(self, "Content-Length"), NULL, 10),
                          .put = strtoull(header_of(self, PUT_HEADER), NULL, 16),
                          .modified = modified > 0 ? modified : 0,
                          .age = date > 0 && modified > 0 ? date - modified : 0};
    (void)snprintf(info->tag, sizeof info->tag, "%s", header_of(self, "ETag"));
    (void)snprintf(self->region, sizeof self->region, "%s", header_of(self, "x-amz-bucket-region"));
    self->clock_offset = date > 0 ? difftime(time(NULL), date) : 0;
    walk state = {.visit = note_error_code, .context = self};
    bool is_xml = walk_xml(asked, &state);
    if (asked->code == 206)
        self->is_wrong = !is_right_range(header_of(self, "Content-Range"), asked);
    else if (asked->code / 100 == 2 && asked->root)
        self->is_wrong = !is_xml || strcmp(state.root, asked->root) != 0;
    else if (asked->code / 100 == 2 && asked->data)
        info->size = asked->got;
    else if (asked->code == 416) /* The object ends at the offset, or before. */
        info->size = asked->offset;
    if (asked->code == 200 && asked->data && asked->offset > 0)
        self->ignores_range = true;
}

/* Release it with free. */
static char *url_of(const account *self, const request *asked) {
    char *url = NULL;
    if (!self->is_s3) {
        /* It is a URL already, but as people type it: with spaces, and letters beyond ASCII. */
        CURLU *parts = curl_url();
        char *whole = NULL;
        if (parts && !curl_url_set(parts, CURLUPART_URL, asked->key, CURLU_ALLOW_SPACE))
            (void)curl_url_get(parts, CURLUPART_URL, &whole, CURLU_URLENCODE);
        url = strdup(whole ? whole : asked->key);
        curl_free(whole);
        curl_url_cleanup(parts);
        return url;
    }
    char *key = escaped(asked->key, true);
    char start[sizeof self->endpoint + sizeof self->bucket + sizeof self->region];
    const char *domain = strncmp(self->region, "cn-", 3) ? "amazonaws.com" : "amazonaws.com.cn";
    /* AWS's certificates do not cover a host with more dots. */
    bool is_host = !self->bucket[strspn(self->bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")];
    const char *host = strstr(self->endpoint, "//");
    if (host && is_host && strcmp(self->style, "virtual") == 0)
        (void)snprintf(start, sizeof start, "%.*s//%s.%s", (int)(host - self->endpoint),
                       self->endpoint, self->bucket, host + 2);
    else if (host)
        (void)snprintf(start, sizeof start, "%s/%s", self->endpoint, self->bucket);
    else if (is_host && strcmp(self->style, "path") != 0)
        (void)snprintf(start, sizeof start, "https://%s.s3.%s.%s", self->bucket, self->region,
                       domain);
    else
        (void)snprintf(start, sizeof start, "https://s3.%s.%s/%s", self->region, domain,
                       self->bucket);
    if (!key || asprintf(&url, "%s/%s%s%s", start, key, asked->query ? "?" : "",
                         asked->query ? asked->query : "") < 0)
        url = NULL;
    free(key);
    return url;
}

static bool add_header(struct curl_slist **list, const char *line) {
    struct curl_slist *longer = line ? curl_slist_append(*list, line) : *list;
    *list = longer ? longer : *list;
    return longer || !line;
}

static bool make_headers(const attempt *self, struct curl_slist **list) {
    const account *signer = &self->account;
    char token[sizeof signer->token + 32];
    (void)snprintf(token, sizeof token, "x-amz-security-token: %s", signer->token);
    bool made = add_header(list, *signer->token ? token : NULL) &&
                add_header(list, *signer->key_id ? "x-amz-content-sha256: UNSIGNED-PAYLOAD" : NULL);
    for (size_t i = 0; i < sizeof self->request->headers / sizeof(char *); i++)
        made = made && add_header(list, self->request->headers[i]);
    return made;
}

static int close_on_exec(void *context, curl_socket_t descriptor, curlsocktype purpose) {
    (void)context;
    (void)purpose;
    return fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

#define SET(option, value) (failed |= curl_easy_setopt(self->handle, CURLOPT_##option, value) != 0)

static bool set_options(attempt *self, const char *url, struct curl_slist *headers) {
    const request *asked = self->request;
    const account *signer = &self->account;
    char text[128];
    bool failed = false;
    SET(URL, url);
    SET(HTTPHEADER, headers);
    SET(USERAGENT, "stepwell");
    SET(ERRORBUFFER, self->cause);
    SET(NOSIGNAL, 1L);
    SET(PATH_AS_IS, (long)signer->is_s3);
    SET(TCP_KEEPALIVE, 1L);
    SET(SOCKOPTFUNCTION, close_on_exec);
    SET(BUFFERSIZE, (long)(128 * KIB));
    SET(CONNECTTIMEOUT, CONNECT_SECONDS);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(LOW_SPEED_TIME, STALL_SECONDS);
    SET(WRITEFUNCTION, take_bytes);
    SET(WRITEDATA, self);
    SET(HEADERFUNCTION, take_header);
    SET(HEADERDATA, self);
    /* Each connection would parse the system's whole bundle of certificates, in 30 ms and 0.6 MB.
     * Its folder of them, from which only one is read, is therefore tried first. */
    self->skips_bundle = !*signer->ca_bundle && !needs_bundle;
    if (*signer->ca_bundle || self->skips_bundle)
        SET(CAINFO, self->skips_bundle ? NULL : signer->ca_bundle);
    if (*signer->ca_folder)
        SET(CAPATH, signer->ca_folder);
    /* A signed request follows no redirect. libcurl keeps ~/.netrc's password to its own host. */
    if (!signer->is_s3) {
        SET(FOLLOWLOCATION, 1L);
        SET(MAXREDIRS, 8L);
        SET(REDIR_PROTOCOLS_STR, strncmp(url, "https", 5) == 0 ? "https" : "http,https");
        SET(NETRC, (long)CURL_NETRC_OPTIONAL);
    }
    if (*signer->key_id) {
        (void)snprintf(text, sizeof text, "aws:amz:%s:s3", signer->region);
        SET(AWS_SIGV4, text);
        SET(USERNAME, signer->key_id);
        SET(PASSWORD, signer->secret);
    }
    if (asked->data) {
        (void)snprintf(text, sizeof text, "%" PRIu64 "-%" PRIu64, asked->offset,
                       asked->offset + asked->size - 1);
        SET(RANGE, text);
    }
    if (strcmp(asked->method, "PUT") == 0) {
        SET(UPLOAD, 1L);
        SET(INFILESIZE_LARGE, (curl_off_t)asked->sent.size);
        SET(UPLOAD_BUFFERSIZE, (long)(256 * KIB));
        SET(EXPECT_100_TIMEOUT_MS, 0L);
        SET(READFUNCTION, give_bytes);
        SET(READDATA, self);
        SET(SEEKFUNCTION, rewind_bytes);
        SET(SEEKDATA, self);
    }
    SET(NOBODY, (long)(strcmp(asked->method, "HEAD") == 0));
    SET(CUSTOMREQUEST, asked->method);
    return !failed;
}

static sw_status try_once(attempt *self, sw_error *error) {
    request *asked = self->request;
    struct curl_slist *headers = NULL;
    char *url = url_of(&self->account, asked);
    free_request(asked);
    asked->code = 0;
    asked->got = 0;
    connection taken = take_connection();
    self->handle = taken.handle;
    bool is_set =
        url && self->handle && make_headers(self, &headers) && set_options(self, url, headers);
    if (is_set) {
        self->result = perform(taken);
        if (self->result == CURLE_OK && !self->has_whole_head)
            self->result = CURLE_PARTIAL_FILE;
        (void)curl_easy_getinfo(self->handle, CURLINFO_RESPONSE_CODE, &asked->code);
        read_reply(self);
    }
    give_connection(taken, is_set && self->result == CURLE_OK);
    curl_slist_free_all(headers);
    free(url);
    if (!is_set)
        return FAIL(error, SW_E_UNSUPPORTED, "libcurl cannot prepare the request");
    return repeat_failure(&self->local_failure, error);
}

/* ---- Retries and messages ---- */

static bool has_code(const attempt *self, const char *code) {
    return strcmp(self->error_code, code) == 0;
}

static bool has_succeeded(const attempt *self) {
    long code = self->request->code;
    return self->result == CURLE_OK && !self->is_wrong && !self->ignores_range &&
           (code / 100 == 2 || (code == 416 && self->request->data));
}

static bool may_pass(const attempt *self) {
    long code = self->request->code;
    switch (self->result) {
    case CURLE_OK:
        return self->is_wrong || (code / 100 == 5 && code != 501) || code == 408 || code == 429 ||
               has_code(self, "RequestTimeout") || has_code(self, "BadDigest") ||
               has_code(self, "IncompleteBody") || has_code(self, "ConditionalRequestConflict");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_OUT_OF_MEMORY:
        return false;
    default:
        return true;
    }
}

/* Tells whether the account now differs in a way that the reply has asked for. */
static bool adjust_account(account *shared, const attempt *self) {
    const char *region = self->region;
    bool moves = *region && strcmp(region, self->account.region) != 0 &&
                 !region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")];
    if (!shared->is_s3 || self->request->code / 100 == 5 || self->request->code == 404)
        return false;
    account fresh = self->account;
    if (moves)
        memcpy(fresh.region, region, sizeof fresh.region);
    else if (!*fresh.token || !renew_credentials(&fresh))
        return false;
    lock_accounts();
    *shared = fresh;
    unlock_accounts();
    return true;
}

static sw_status explain(const attempt *self, int tries, sw_error *error) {
    const request *asked = self->request;
    const char *slash = strrchr(asked->key, '/');
    char what[sizeof(sw_quoted) + 64];
    char answer[sizeof(sw_quoted) + 64];
    (void)snprintf(what, sizeof what, "%s of %s", asked->method,
                   asked->query ? "a listing" : QUOTED(slash ? slash + 1 : asked->key));
    (void)snprintf(answer, sizeof answer, "%ld%s%s", asked->code, *self->error_code ? " " : "",
                   *self->error_code ? QUOTED(self->error_code) : "");
    if (self->ignores_range)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "%s: the server ignores Range, so nothing on it can be read in place", what);
    if (self->result != CURLE_OK)
        return FAIL_OS(error, self->result == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT : EIO,
                       "%s failed (tries: %d): %s", what, tries,
                       QUOTED(*self->cause ? self->cause : curl_easy_strerror(self->result)));
    bool is_refused = asked->code == 401 || asked->code == 403;
    if (has_code(self, "RequestTimeTooSkewed") ||
        (is_refused && *self->account.key_id && labs((long)self->clock_offset) > 900))
        return FAIL_OS(
            error, EACCES, "%s was refused, and this machine's clock is %ld s %s the server's",
            what, labs((long)self->clock_offset), self->clock_offset > 0 ? "ahead of" : "behind");
    if (has_code(self, "NoSuchBucket"))
        return FAIL_OS(error, ENXIO, "there is no bucket %s", QUOTED(self->account.bucket));
    if (asked->code == 404 || asked->code == 410)
        return FAIL_OS(error, ENOENT, "%s: there is no such object (%s)", what, answer);
    if (asked->code == 412)
        return FAIL_OS(error, EEXIST, "%s: another writer has changed it (%s)", what, answer);
    if (is_refused && !*self->account.key_id && self->account.needs_tool)
        return FAIL_OS(error, EACCES,
                       "%s was refused (%s): the AWS profile has its credentials by %s, which "
                       "Stepwell does not fetch; `aws configure export-credentials --format env` "
                       "prints them as variables",
                       what, answer, self->account.needs_tool);
    if (is_refused || has_code(self, "ExpiredToken") || has_code(self, "InvalidToken"))
        return FAIL_OS(error, EACCES, "%s was refused (%s): %s", what, answer,
                       !self->account.is_s3 ? "the server wants other credentials"
                       : *self->account.key_id
                           ? "check the AWS credentials, and what they allow"
                           : "there are no AWS credentials, and that is not public");
    if (asked->code / 100 == 3)
        return FAIL_OS(error, EIO,
                       "%s was redirected (%s), which a bucket's requests do not follow; "
                       "check the region and the endpoint",
                       what, answer);
    return FAIL_OS(error, EIO, "%s failed (tries: %d): the server answered %s%s", what, tries,
                   answer, self->is_wrong ? ", but not with what was asked for" : "");
}

static sw_status read_retry_seconds(double *seconds, sw_error *error) {
    const char *given = secure_getenv("STEPWELL_RETRY_SECONDS");
    char *end = NULL;
    *seconds = given && *given ? strtod(given, &end) : RETRY_SECONDS;
    return (!end || !*end) && *seconds >= 0
               ? SW_OK
               : FAIL(error, SW_E_PARAMETER, "STEPWELL_RETRY_SECONDS must be a number from 0");
}

sw_status send_request(account *shared, request *self, sw_error *error) {
    double patience;
    TRY(read_retry_seconds(&patience, error));
    double deadline = 0;
    double pause = 0.025;
    for (int tries = 1, adjusted = 0;; tries++) {
        attempt next = {.request = self};
        lock_accounts();
        next.account = *shared;
        unlock_accounts();
        TRY(try_once(&next, error));
        if (self->code > 0)
            has_had_reply = true;
        if (has_succeeded(&next))
            return SW_OK;
        if (next.skips_bundle && (next.result == CURLE_PEER_FAILED_VERIFICATION ||
                                  next.result == CURLE_SSL_CACERT_BADFILE)) {
            needs_bundle = true;
            continue;
        }
        if (adjusted++ < 2 && adjust_account(shared, &next))
            continue;
        deadline = deadline > 0 ? deadline : seconds_now() + patience;
        bool is_unreached = tries >= MOST_UNREACHED && !has_had_reply;
        if (next.ignores_range || !may_pass(&next) || is_unreached || !(seconds_now() < deadline))
            return explain(&next, tries, error);
        /* At random, so that the ranks which a server has throttled do not all return together. */
        sleep_for(pause * (double)(random_number() >> 54) / 1024);
        pause = pause < 4 ? 2 * pause : pause;
    }
}

void free_request(request *self) {
    free(self->xml);
    self->xml = NULL;
    self->xml_size = 0;
}
