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
    {FIELD(token), "aws_session_token", {"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"}, true},
    {FIELD(region), "region", {"AWS_REGION", "AWS_DEFAULT_REGION"}, false},
    {FIELD(endpoint), "endpoint_url", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, false},
    {FIELD(style), "addressing_style", {NULL}, false},
    {FIELD(ca_bundle), "ca_bundle", {"AWS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}, false},
    {FIELD(ca_folder), "SSL_CERT_DIR", {"SSL_CERT_DIR"}, false},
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

/* *text stays NULL if no such file can be seen, as in a container whose HOME is another user's. */
static sw_status read_file(const char *path, char **text, sw_error *error) {
    SCOPED(sw_file_close) sw_file file = {0};
    size_t size;
    sw_file_info info;
    if (!sw_path_is_local(path) || sw_file_describe(NULL, path, &info, error) != SW_OK ||
        info.kind != SW_FILE)
        return SW_OK;
    if (sw_file_open(NULL, path, SW_OPEN_READ, &file, error) != SW_OK)
        return FAIL_OS(error, error->os_errno, "cannot read %s", QUOTED(path));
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
    bool found, has_s3_endpoint;
    char services[256]; /* the name of its section of endpoints */
    account values;
} profile;

/* Whether a title is "[KIND NAME]", or without a kind, "[NAME]". */
static bool is_section(char *title, const char *kind, const char *name) {
    title[strcspn(title, "]")] = '\0';
    title = trimmed(title + 1);
    size_t length = strlen(kind);
    if (length == 0 || strncmp(title, kind, length) != 0 || !isblank((unsigned char)title[length]))
        return strcmp(title, name) == 0 && (length == 0 || strcmp(name, "default") == 0);
    title = trimmed(title + length);
    if (*title == '"' || *title == '\'') {
        *strchrnul(title + 1, *title) = '\0';
        title++;
    }
    return strcmp(title, name) == 0;
}

/* Cuts a line into its key, which stays, and its value, less any comment. */
static char *split_line(char *line) {
    char *value = line + strcspn(line, "=:");
    if (*value)
        *value++ = '\0';
    for (char *at = value; *at; at++)
        if (isblank((unsigned char)at[0]) && (at[1] == '#' || at[1] == ';'))
            at[1] = '\0';
    (void)trimmed(line);
    return trimmed(value);
}

static sw_status take_value(profile *self, const char *key, const char *value, bool is_for_s3,
                            const char *path, sw_error *error) {
    static const char *const fetchers[] = {"role_arn", "sso_session", "sso_start_url",
                                           "credential_process"};
    for (size_t i = 0; i < sizeof fetchers / sizeof *fetchers; i++)
        if (strcasecmp(key, fetchers[i]) == 0)
            self->values.needs_tool = fetchers[i];
    if (strcasecmp(key, "services") == 0)
        (void)snprintf(self->services, sizeof self->services, "%s", value);
    if (strcasecmp(key, "endpoint_url") == 0) {
        if (self->has_s3_endpoint && !is_for_s3)
            return SW_OK;
        self->has_s3_endpoint = is_for_s3;
    }
    for (size_t i = 0; i < SETTINGS; i++)
        if (strcasecmp(key, settings[i].key) == 0)
            return set(&self->values, &settings[i], value, QUOTED(path), error);
    return SW_OK;
}

/* Reads a section of the config file, or without a `kind`, of the credentials file. */
static sw_status read_section(profile *self, const char *kind, const char *section,
                              sw_error *error) {
    const char *given = variable(*kind ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE");
    const char *name = given ? given : *kind ? "~/.aws/config" : "~/.aws/credentials";
    const char *home = name[0] == '~' && name[1] == '/' ? variable("HOME") : "";
    char path[SW_PATH_SIZE];
    SCOPED(free_text) char *text = NULL;
    if (!home || snprintf(path, sizeof path, "%s%s", home, name + !!*home) >= (int)sizeof path)
        return SW_OK;
    TRY(read_file(path, &text, error));
    char *rest = text && strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    /* A key with no value names a service, whose own keys are indented below it. */
    const char *service = NULL;
    size_t service_indent = 0;
    for (bool is_ours = false; rest;) {
        size_t indent = strspn(rest, " \t");
        char *line = trimmed(strsep(&rest, "\n"));
        if (line[0] == '[') {
            self->found |= is_ours = is_section(line, kind, section);
            service = NULL;
        } else if (is_ours && !strchr("#;", line[0])) {
            const char *value = split_line(line);
            bool is_nested = service && indent > service_indent;
            if (!is_nested) {
                service = *value ? NULL : line;
                service_indent = indent;
            }
            if (!is_nested || strcmp(service, "s3") == 0)
                TRY(take_value(self, line, value, is_nested, path, error));
        }
    }
    return SW_OK;
}

static void copy_credentials(account *to, const account *from) {
    memcpy(to->key_id, from->key_id, sizeof to->key_id);
    memcpy(to->secret, from->secret, sizeof to->secret);
    memcpy(to->token, from->token, sizeof to->token);
}

static sw_status read_profile(profile *self, sw_error *error) {
    TRY(read_section(self, "profile", self->name, error));
    if (*self->services) {
        profile shared = {0};
        TRY(read_section(&shared, "services", self->services, error));
        if (!shared.found)
            return FAIL(error, SW_E_PARAMETER, "AWS's config file has no services %s",
                        QUOTED(self->services));
        if (shared.has_s3_endpoint)
            memcpy(self->values.endpoint, shared.values.endpoint, sizeof shared.values.endpoint);
    }
    /* A key in the credentials file never goes with the other file's token. */
    account earlier = self->values;
    copy_credentials(&self->values, &(account){0});
    TRY(read_section(self, "", self->name, error));
    if (!*self->values.key_id && !*self->values.secret)
        copy_credentials(&self->values, &earlier);
    /* The keys beside a role only serve to assume it. */
    if (self->values.needs_tool && strcmp(self->values.needs_tool, "role_arn") == 0)
        copy_credentials(&self->values, &(account){0});
    return SW_OK;
}

static sw_status check_aws(const account *self, sw_error *error) {
    if (!*self->key_id != !*self->secret)
        return FAIL(error, SW_E_PARAMETER, "there is an AWS %s",
                    *self->secret ? "secret key, but no key id" : "key id, but no secret key");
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
    named = named ? named : variable("AWS_DEFAULT_PROFILE");
    profile chosen = {.name = named ? named : "default"};
    if (self->is_s3) {
        TRY(read_profile(&chosen, error));
        self->needs_tool = chosen.values.needs_tool;
        if (!chosen.found && strcmp(chosen.name, "default") != 0)
            return FAIL(error, SW_E_PARAMETER, "AWS's shared files have no profile %s",
                        QUOTED(chosen.name));
    }
    /* A key from the environment never goes with a profile's secret or token. */
    bool has_own_key = variable("AWS_ACCESS_KEY_ID") || variable("AWS_SECRET_ACCESS_KEY");
    for (const struct setting *setting = settings; setting < settings + SETTINGS; setting++) {
        const char *value = NULL;
        for (size_t i = 0; i < 3 && !value; i++) {
            const char *name = setting->variables[i];
            value = name && (self->is_s3 || strncmp(name, "AWS_", 4) != 0) ? variable(name) : NULL;
        }
        if (setting->is_credential ? !has_own_key : !value)
            value = (const char *)&chosen.values + setting->offset;
        TRY(set(self, setting, value ? value : "", "the environment", error));
    }
    if (!*self->region)
        memcpy(self->region, "us-east-1", sizeof "us-east-1");
    for (size_t end = strlen(self->endpoint); end > 0 && self->endpoint[end - 1] == '/';)
        self->endpoint[--end] = '\0';
    return check_aws(self, error);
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
    /* A secret key may have slashes, and an object's key a question mark. */
    const char *query = strchr(host, '?');
    if (memchr(host, '@', length) ||
        (result->is_s3 ? memchr(host, ':', length) || (query && strchr(query, '='))
                       : query || strchr(host, '#')))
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
    copy_credentials(self, &fresh);
    return true;
}
