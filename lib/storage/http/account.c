#include "account.h"

#include <ctype.h>
#include <stddef.h>
#include <strings.h>

#define LARGEST_FILE MIB
#define FIELD(member) offsetof(account, member), sizeof((account){0}.member)

/* Each is taken from the first of its variables that is set, or else from the profile. */
static const struct setting {
    size_t offset, size;
    const char *key, *variables[3];
    bool is_credential;
} settings[] = {
    {FIELD(key_id), "aws_access_key_id", {"AWS_ACCESS_KEY_ID"}, true},
    {FIELD(secret), "aws_secret_access_key", {"AWS_SECRET_ACCESS_KEY"}, true},
    {FIELD(token), "aws_session_token", {"AWS_SESSION_TOKEN"}, true},
    {FIELD(region), "region", {"AWS_REGION", "AWS_DEFAULT_REGION"}, false},
    {FIELD(endpoint), "endpoint_url", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, false},
    {FIELD(ca_bundle), "ca_bundle", {"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}, false},
};
#define SETTINGS (sizeof settings / sizeof *settings)

static const char *variable(const char *name) {
    const char *value = name ? secure_getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static char *trimmed(char *text) {
    text += strspn(text, " \t\r");
    for (size_t end = strlen(text); end > 0 && strchr(" \t\r", text[end - 1]);)
        text[--end] = '\0';
    return text;
}

/* A value goes into a header, where a line end would start another. */
static sw_status set(account *self, const struct setting *setting, const char *value,
                     const char *source, sw_error *error) {
    char *field = (char *)self + setting->offset;
    if (strlen(value) >= setting->size)
        return FAIL(error, SW_E_PARAMETER, "%s in %s is too long", setting->key, source);
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return FAIL(error, SW_E_PARAMETER, "%s in %s has a control character", setting->key,
                        source);
    memcpy(field, value, strlen(value) + 1);
    return SW_OK;
}

static void free_text(char *const *text) {
    free(*text);
}

/* *text stays NULL if there is no such file. */
static sw_status read_file(const char *path, char **text, sw_error *error) {
    SCOPED(sw_file_close) sw_file file = {0};
    size_t size;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_READ, &file, error);
    if (status != SW_OK)
        return error->os_errno == ENOENT || error->os_errno == ENOTDIR
                   ? SW_OK
                   : FAIL_OS(error, error->os_errno, "cannot read %s", QUOTED(path));
    uint64_t length;
    TRY(sw_file_size(&file, &length, error));
    if (length > LARGEST_FILE)
        return FAIL(error, SW_E_PARAMETER, "%s is larger than 1 MiB", QUOTED(path));
    if (!(*text = calloc(length + 1, 1)))
        return NO_MEMORY(error);
    TRY(sw_file_read_some(&file, 0, *text, length, &size, error));
    return strlen(*text) == size ? SW_OK
                                 : FAIL(error, SW_E_PARAMETER, "%s is not UTF-8", QUOTED(path));
}

typedef struct profile {
    const char *name;
    bool found;
    const char *needs_tool; /* a key by which AWS's own tools would fetch credentials */
    account values;
} profile;

static bool starts_profile(char *title, const char *name, bool is_config) {
    title[strcspn(title, "]")] = '\0';
    title = trimmed(title);
    if (is_config && strncmp(title, "profile", 7) == 0 && isblank((unsigned char)title[7]))
        return strcmp(trimmed(title + 7), name) == 0;
    return strcmp(title, name) == 0 && (!is_config || strcmp(name, "default") == 0);
}

static sw_status take_line(profile *self, char *line, const char *path, sw_error *error) {
    static const char *const fetchers[] = {"role_arn", "sso_session", "sso_start_url",
                                           "credential_process"};
    size_t length = strcspn(line, "=:");
    if (!line[length])
        return SW_OK;
    line[length] = '\0';
    const char *key = trimmed(line);
    for (size_t i = 0; i < sizeof fetchers / sizeof *fetchers; i++)
        if (strcasecmp(key, fetchers[i]) == 0)
            self->needs_tool = fetchers[i];
    for (size_t i = 0; i < SETTINGS; i++)
        if (strcasecmp(key, settings[i].key) == 0)
            return set(&self->values, &settings[i], trimmed(line + length + 1), QUOTED(path),
                       error);
    return SW_OK;
}

static sw_status read_profile(profile *self, bool is_config, sw_error *error) {
    const char *given = variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    const char *name = given ? given : is_config ? "~/.aws/config" : "~/.aws/credentials";
    const char *home = name[0] == '~' && name[1] == '/' ? variable("HOME") : "";
    char path[SW_PATH_SIZE];
    SCOPED(free_text) char *text = NULL;
    if (!home || snprintf(path, sizeof path, "%s%s", home, name + !!*home) >= (int)sizeof path)
        return SW_OK;
    TRY(read_file(path, &text, error));
    char *rest = text && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    for (bool is_ours = false; rest;) {
        char *line = trimmed(strsep(&rest, "\n"));
        if (line[0] == '[')
            self->found |= is_ours = starts_profile(line + 1, self->name, is_config);
        else if (is_ours && line[0] != '#' && line[0] != ';')
            TRY(take_line(self, line, path, error));
    }
    return SW_OK;
}

static sw_status check_aws(const account *self, const profile *chosen, sw_error *error) {
    if (!*self->key_id != !*self->secret)
        return FAIL(error, SW_E_PARAMETER, "there is an AWS %s",
                    *self->secret ? "secret key, but no key id" : "key id, but no secret key");
    if (chosen->needs_tool && !variable("AWS_ACCESS_KEY_ID"))
        return FAIL(error, SW_E_UNSUPPORTED,
                    "the AWS profile %s gets its credentials by %s, which Stepwell does not do; "
                    "`aws configure export-credentials --format env` prints them as variables",
                    QUOTED(chosen->name), chosen->needs_tool);
    if (self->region[strspn(self->region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                          "0123456789-_")])
        return FAIL(error, SW_E_PARAMETER, "%s is no AWS region", QUOTED(self->region));
    bool is_http = strncmp(self->endpoint, "http://", 7) == 0;
    if (*self->endpoint && ((!is_http && strncmp(self->endpoint, "https://", 8) != 0) ||
                            strpbrk(self->endpoint, "@?#")))
        return FAIL(error, SW_E_PARAMETER,
                    "the AWS endpoint must be like https://host:port, with no user or query");
    return SW_OK;
}

static sw_status read_settings(account *self, sw_error *error) {
    const char *named = variable("AWS_PROFILE");
    profile chosen = {.name = named ? named : "default"};
    if (self->is_s3) {
        TRY(read_profile(&chosen, true, error));
        TRY(read_profile(&chosen, false, error));
        if (named && !chosen.found)
            return FAIL(error, SW_E_PARAMETER, "AWS's shared files have no profile %s",
                        QUOTED(named));
    }
    /* A key from the environment never goes with a profile's secret or token. */
    bool has_own_key = variable("AWS_ACCESS_KEY_ID") || variable("AWS_SECRET_ACCESS_KEY");
    for (const struct setting *setting = settings; setting < settings + SETTINGS; setting++) {
        const char *value = NULL;
        if (!self->is_s3 && setting->offset != offsetof(account, ca_bundle))
            continue;
        for (size_t i = !self->is_s3; i < 3 && !value; i++)
            value = variable(setting->variables[i]);
        if (setting->is_credential ? !has_own_key : !value)
            value = (const char *)&chosen.values + setting->offset;
        TRY(set(self, setting, value ? value : "", "the environment", error));
    }
    if (!*self->region)
        memcpy(self->region, "us-east-1", sizeof "us-east-1");
    for (size_t end = strlen(self->endpoint); end > 0 && self->endpoint[end - 1] == '/';)
        self->endpoint[--end] = '\0';
    return check_aws(self, &chosen, error);
}

sw_status account_for(const char *url, account *result, const char **key, sw_error *error) {
    const char *host = strchr(url, ':') + 1;
    *result = (account){.is_s3 = strncmp(url, "s3:", 3) == 0};
    if (strncmp(host, "//", 2) != 0)
        return FAIL(error, SW_E_ARGUMENT,
                    "a URL has two slashes after its scheme; pass it as a string, not as a path");
    host += 2;
    size_t length = strcspn(host, "/");
    *key = result->is_s3 ? host + length + (host[length] == '/') : url;
    if (memchr(host, '@', length) || (!result->is_s3 && strpbrk(host, "?#")))
        return FAIL(error, SW_E_ARGUMENT,
                    "a URL may have no password or query, which would show in messages and "
                    "pickles; use AWS's variables, or ~/.netrc");
    if (!result->is_s3)
        return read_settings(result, error);
    if (length == 0 || length >= sizeof result->bucket ||
        strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_") < length)
        return FAIL(error, SW_E_ARGUMENT, "%s is no name of a bucket", sw_quote(host, length).text);
    memcpy(result->bucket, host, length);
    return read_settings(result, error);
}

bool renew_credentials(account *self) {
    account fresh = *self;
    if (read_settings(&fresh, &(sw_error){0}) != SW_OK || strcmp(fresh.token, self->token) == 0)
        return false;
    memcpy(self->key_id, fresh.key_id, sizeof fresh.key_id);
    memcpy(self->secret, fresh.secret, sizeof fresh.secret);
    memcpy(self->token, fresh.token, sizeof fresh.token);
    return true;
}
