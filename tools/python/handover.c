#include "python/handover.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cJSON.h>

#include "base/interrupt.h"
#include "print/numbers.h"
#include "print/progress.h"

#define PROGRESS_MARK '\1'

struct python_host python_host;

/* ---- The request ---- */

/* cJSON's own numbers are doubles, which would round those above 2^53. */
static number_text format_number(slice_number number) {
    number_text result = {.text = "null"};
    if (number.given)
        (void)snprintf(result.text, sizeof result.text, "%s%" PRIu64, number.negative ? "-" : "",
                       number.size);
    return result;
}

/* Each item becomes a number, [start, stop, stride] or "...". */
static cJSON *add_slices(cJSON *object, const char *key, const slice_list *list) {
    cJSON *items = cJSON_AddArrayToObject(object, key);
    for (const slice *item = list->items; items && item < list->items + list->count; item++) {
        char text[4 * sizeof(number_text)] = "\"...\"";
        if (item->kind != SLICE_ELLIPSIS)
            (void)snprintf(text, sizeof text, item->kind == SLICE_INDEX ? "%s" : "[%s,%s,%s]",
                           format_number(item->start).text, format_number(item->stop).text,
                           format_number(item->stride).text);
        if (!cJSON_AddItemToArray(items, cJSON_CreateRaw(text)))
            return NULL;
    }
    return items;
}

static cJSON *add_option(cJSON *object, const arguments *given, int index) {
    const command_option *known = &given->command->options[index];
    const char *text = given->texts[index];
    if (known->value.kind == NO_VALUE)
        return cJSON_AddBoolToObject(object, known->name, text != NULL);
    if (!text)
        return cJSON_AddNullToObject(object, known->name);
    if (known->value.kind == STEPS_VALUE)
        return add_slices(object, known->name, &given->steps);
    if (known->value.kind == TEXT_VALUE)
        return cJSON_AddStringToObject(object, known->name, text);
    slice_number number = {.given = true, .size = given->numbers[index]};
    return cJSON_AddRawToObject(object, known->name, format_number(number).text);
}

/* The operands stay words of their own, because Linux limits each word to 128 KiB. */
static sw_status make_request(const arguments *given, const char *key, const char *json,
                              const char *staged, sw_error *error) {
    cJSON *object = cJSON_CreateObject();
    bool whole = add_slices(object, "slice", &given->slice) &&
                 (!key || cJSON_AddRawToObject(object, key, json)) &&
                 (!staged || cJSON_AddStringToObject(object, "staged", staged));
    for (int i = 0; whole && given->command->options[i].name; i++)
        whole = add_option(object, given, i);
    char *text = whole ? cJSON_PrintUnformatted(object) : NULL;
    cJSON_Delete(object);
    char **words = text ? calloc((size_t)given->operand_count + 3, sizeof *words) : NULL;
    if (!words) {
        cJSON_free(text);
        return NO_MEMORY(error);
    }
    words[0] = (char *)given->command->name;
    words[1] = text;
    memcpy(words + 2, given->operands, (size_t)given->operand_count * sizeof *words);
    python_host.request = words;
    return HANDED_OVER;
}

sw_status hand_over(const arguments *given, const char *key, const char *json, sw_error *error) {
    return make_request(given, key, json, NULL, error);
}

/* ---- The child ---- */

/* Ends when the child does. */
static void show_lines(FILE *input, const char *activity) {
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, input)) > 0;) {
        if (line[0] != PROGRESS_MARK) {
            progress_erase();
            (void)fwrite(line, 1, (size_t)size, stderr);
            continue;
        }
        char *rest = line + 1;
        uint64_t done = strtoumax(rest, &rest, 10);
        uint64_t total = strtoumax(rest, &rest, 10);
        if (activity)
            progress_begin(activity, total, "step");
        activity = NULL;
        progress_add(0, strtoumax(rest, &rest, 10));
        progress_reach(done);
    }
    free(line);
}

static sw_status wait_for_child(pid_t child, int input, const char *activity, sw_error *error) {
    FILE *lines = fdopen(input, "r");
    kill_on_interrupt(child);
    if (lines)
        show_lines(lines, activity);
    kill_on_interrupt(0);
    /* If reading has failed, the child learns of it from the closed pipe. */
    (void)(lines ? fclose(lines) : close(input));
    int end = 0;
    while (waitpid(child, &end, 0) < 0)
        if (errno != EINTR)
            return FAIL_OS(error, errno, "cannot wait for Python");
    TRY(check_interrupt());
    if (WIFSIGNALED(end))
        return FAIL(error, SW_E_IO, "Python or one of its packages crashed while %s: %s", activity,
                    strsignal(WTERMSIG(end)));
    error->message[0] = '\0'; /* Python has printed its own. */
    return WEXITSTATUS(end) == 0 ? SW_OK : WEXITSTATUS(end) == 2 ? WRONG_USAGE : REPORTED;
}

sw_status write_in_python(const arguments *given, const char *key, const char *json,
                          staging *output, const char *activity, sw_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL_OS(error, errno, "cannot start Python");
    /* If this process had inherited SIGCHLD as ignored, the exit status would be lost. */
    (void)signal(SIGCHLD, SIG_DFL);
    pid_t parent = getpid();
    pid_t child = python_host.fork();
    sw_status status = child < 0 ? FAIL_OS(error, errno, "cannot start Python") : SW_OK;
    if (child == 0) {
        block_interrupts();
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent ||
            dup2(ends[1], STDOUT_FILENO) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
            _exit(127);
        status = make_request(given, key, json, output->path, error);
        *output = (staging){0};
    }
    (void)close(ends[1]);
    if (child > 0)
        return wait_for_child(child, ends[0], activity, error);
    (void)close(ends[0]);
    return status;
}
