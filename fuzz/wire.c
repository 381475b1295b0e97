/* Whatever comes over a stream's links, or stands in its contact file, ends in a status.
 *
 * An input's first byte says who gets the rest. That is cut at each MARK, into what comes over one
 * link after the other. All links are on loopback, and between the threads of this program. */
#include <math.h>
#include <sys/socket.h>

#include "explore.h"
#include "fuzz.h"
#include "stream/contact.h"
#include "stream/wire.h"

#define MARK "\nLINK:"
#define MARK_SIZE (sizeof MARK - 1)
#define MOST_LINKS 4
#define STEPS 3
#define PATIENCE 30.0

/* The other bits of the first byte choose among a target's ways. */
enum {
    TO_READER,
    TO_WRITER,
    TO_STRANGERS_WRITER,
    TO_CONTACT_FILE,
    TARGETS
};

static sw_error error;

static void prepare(void) {
    static bool prepared;
    if (!prepared) {
        enter_workroom();
        REQUIRE(atexit(leave_workroom) == 0);
        MUST(swi_proof_init(&error));
    }
    prepared = true;
}

static sw_string take_part(sw_string *rest) {
    const char *mark = memmem(rest->data, rest->size, MARK, MARK_SIZE);
    sw_string part = {rest->data, mark ? (size_t)(mark - rest->data) : rest->size};
    size_t used = part.size + (mark ? MARK_SIZE : 0);
    *rest = (sw_string){rest->data + used, rest->size - used};
    return part;
}

/* ---- A real reader, and a writer that sends the input ---- */

typedef struct impostor {
    swi_link listener;
    swi_token secret;
    sw_string input;
} impostor;

/* Once it has no more to say, it fails the proof. */
static void answer_call(impostor *self, const swi_link *link, bool refuses) {
    swi_challenge knock, answer = {0};
    swi_token proof;
    sw_error ignored;
    if (swi_link_receive_all(link, &knock, sizeof knock, PATIENCE, &ignored) != SW_OK)
        return;
    for (uint64_t rank = 0; rank < 2 && !refuses; rank++)
        (void)swi_answer_knock(&self->secret, rank, &knock, &answer, &proof);
    (void)swi_link_send_all(link, SWI_BYTES_OF(answer), PATIENCE, &ignored);
    (void)swi_link_send_all(link, take_part(&self->input), 0, &ignored);
    (void)shutdown(link->fd, SHUT_WR);
}

static void *impersonate(void *context) {
    impostor *self = context;
    swi_link links[MOST_LINKS + 1] = {{0}};
    sw_error ignored;
    for (size_t count = 0; swi_link_await(&self->listener, INFINITY, &ignored) == SW_OK; count++) {
        swi_link *link = &links[swi_min(count, MOST_LINKS)];
        swi_link_close(link);
        if (swi_link_accept(&self->listener, link) != 0)
            break;
        answer_call(self, link, count >= MOST_LINKS);
    }
    for (size_t i = 0; i < LENGTH(links); i++)
        swi_link_close(&links[i]);
    return NULL;
}

static void read_steps(unsigned way) {
    sw_reader *reader;
    if (sw_reader_open(DATASET, NULL, &reader, NULL) != SW_OK)
        return;
    for (unsigned i = 0; i <= STEPS; i++) {
        uint64_t step = sw_step_count(reader), before = step - 1;
        sw_attributes *changes;
        sw_status status = way >> i & 1 ? sw_wait_latest(reader, &step, PATIENCE, NULL)
                                        : sw_wait_step(reader, step, PATIENCE, NULL);
        REQUIRE(status != SW_E_TIMEOUT);
        if (sw_attribute_changes(reader, NULL, before, SW_NEWEST, &changes, NULL) == SW_OK)
            sw_attributes_free(changes);
        explore_step(reader, SW_NEWEST);
    }
    sw_reader_close(reader);
}

static void feed_reader(sw_string input, unsigned way) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    impostor writer = {.input = input};
    swi_address address;
    sw_lock lock = {0};
    pthread_t thread;
    MUST(swi_link_listen("lo", &writer.listener, &address, &error));
    for (int rank = 0; rank < 2; rank++)
        swi_add(&contact.addresses, &address, sizeof address);
    MUST(swi_contact_publish("./" DATASET, &contact, false, &lock, &error));
    MUST(swi_thread_start(&thread, 0, impersonate, &writer, &error));
    read_steps(way);
    REQUIRE(shutdown(writer.listener.fd, SHUT_RDWR) == 0 && pthread_join(thread, NULL) == 0);
    swi_contact_withdraw(DATASET, &lock);
    swi_link_close(&writer.listener);
}

/* ---- A real writer, and readers that send the input ---- */

static sw_writer *open_writer(unsigned way, swi_contact *contact) {
    static const char *const distributions[] = {"all", "round_robin", "on_demand", "all"};
    char params[256];
    sw_writer *writer;
    print_to(
        params, sizeof params,
        "{\"engine\": \"stream\", \"compression\": \"%s\", \"engine_options\": {\"readers\": 0,"
        "\"interface\": \"lo\", \"queue_full\": \"discard\", \"queue_steps\": %d,"
        "\"reserve_steps\": 2, \"distribution\": \"%s\", \"keep_first\": %s}}",
        way & 8 ? "lz4" : "none", STEPS, distributions[way % 4], way & 4 ? "true" : "false");
    sw_options options = {SW_SIZED(sw_options), .params = params};
    MUST(sw_writer_open(DATASET, SW_REPLACE, &options, &writer, &error));
    MUST(swi_contact_read(DATASET, contact, &error));
    return writer;
}

static void write_step(sw_writer *writer, uint64_t blocks, uint64_t block_size) {
    static const char zeros[100 * SWI_KIB];
    static const sw_string strings[] = {{"one", 3}, {"", 0}};
    uint64_t step = sw_writer_describe(writer)->step, shape = blocks * block_size;
    sw_attribute number = {"number", SW_UINT64, .data = &step, .size = sizeof step};
    sw_definition row = {
        SW_SIZED(sw_definition), .name = "row",         .type = SW_UINT8,    .ndim = 1,
        .shape = &shape,         .attributes = &number, .attribute_count = 1};
    sw_definition text = {SW_SIZED(sw_definition), .name = "text", .type = SW_STRING, .ndim = 1,
                          .shape = (uint64_t[]){LENGTH(strings)}};
    MUST(sw_begin_step(writer, &error));
    MUST(sw_set_attribute(writer, NULL, &number, &error));
    for (uint64_t start = 0; start < shape; start += block_size) {
        sw_block block = {SW_SIZED(sw_block), .ndim = 1, .start = &start, .count = &block_size};
        MUST(sw_write(writer, &row, &block, zeros, block_size, &error));
    }
    MUST(sw_write(writer, &text, NULL, strings, sizeof strings, &error));
    MUST(sw_end_step(writer, &error));
}

static void call(const swi_contact *contact, swi_link *link) {
    MUST(swi_call_writer(&contact->secret, 0, swi_contact_address(contact, 0), PATIENCE, link,
                         &error));
}

static void drain(const swi_link *link) {
    static char answer[1 << 16];
    size_t got = 1;
    while (got > 0 && swi_link_receive(link, answer, sizeof answer, &got, &error) == SW_OK)
        continue;
}

/* The links take turns with a message each, and the writer must go on whatever they say. */
static void feed_writer(sw_string input, unsigned way, bool proves) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    sw_writer *writer = open_writer(way, &contact);
    swi_link links[MOST_LINKS] = {{0}};
    swi_parser parts[MOST_LINKS];
    for (size_t i = 0; i < MOST_LINKS; i++) {
        parts[i] = swi_parse(take_part(&input));
        if (proves)
            call(&contact, &links[i]);
        else
            MUST(swi_link_connect(swi_contact_address(&contact, 0), INFINITY, &links[i], &error));
    }
    for (int turn = 0; turn < 4 * STEPS; turn++) {
        write_step(writer, 1, turn % 3 == 1 ? 100 * SWI_KIB : 10);
        for (size_t i = 0; i < MOST_LINKS; i++) {
            sw_string message = swi_take(&parts[i], swi_min(parts[i].left, sizeof(swi_message)));
            (void)swi_link_send_all(&links[i], message, 0, &error);
            drain(&links[i]);
        }
    }
    for (size_t i = 0; i < MOST_LINKS; i++)
        swi_link_close(&links[i]);
    MUST(sw_writer_close(writer, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    if (size == 0)
        return 0;
    sw_string input = {(const char *)data + 1, size - 1};
    unsigned target = data[0] % TARGETS, way = data[0] / TARGETS;
    prepare();
    if (target == TO_READER)
        feed_reader(input, way);
    else if (target == TO_CONTACT_FILE)
        REQUIRE(swi_contact_parse(input, &contact, &error) != SW_OK ||
                swi_contact_ranks(&contact) > 0);
    else
        feed_writer(input, way, target == TO_WRITER);
    return 0;
}

/* ---- Seeds ---- */

static void receive(const swi_link *link, size_t size, swi_bytes *into) {
    REQUIRE(swi_bytes_reserve(into, size));
    MUST(swi_link_receive_all(link, into->data + into->size, size, PATIENCE, &error));
    into->size += size;
}

/* What a real writer says. With `apart`, its shards are moved to the answers on a second link. */
static void record_writer(unsigned way, uint64_t blocks, bool apart, swi_bytes *seed) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes answers = {0};
    swi_link link = {0};
    sw_writer *writer = open_writer(way, &contact);
    swi_message join = {SWI_JOIN, 1, 1, 0};
    call(&contact, &link);
    MUST(swi_link_send_all(&link, SWI_BYTES_OF(join), PATIENCE, &error));
    receive(&link, sizeof(swi_welcome), seed);
    swi_frame_head head;
    for (int step = 0; step < STEPS; step++) {
        write_step(writer, step == 0 ? blocks : 1, 4);
        MUST(swi_link_receive_all(&link, &head, sizeof head, PATIENCE, &error));
        swi_answer answer = {head.shard, true};
        head.shard.size *= !apart;
        swi_add(seed, &head, sizeof head);
        receive(&link, head.log_size + head.table_size, seed);
        swi_add(&answers, &answer, apart ? sizeof answer : 0);
        receive(&link, answer.range.size, apart ? &answers : seed);
    }
    head = (swi_frame_head){SWI_END, .step = STEPS, .attributes = head.attributes};
    swi_add(seed, &head, sizeof head);
    swi_add(seed, MARK, MARK_SIZE);
    swi_add(seed, answers.data, answers.size);
    swi_link_close(&link);
    MUST(sw_writer_close(writer, &error));
}

static void add_readers(swi_bytes *seed) {
    static const swi_message links[MOST_LINKS][4] = {
        {{SWI_JOIN, 7, 2, 0}, {SWI_RELEASE, 1, 0, 0}, {SWI_ASK, 2, 0, 0}, {SWI_FOLLOW, 3, 0, 0}},
        {{SWI_JOIN, 7, 2, 0}, {SWI_ASK, 0, 0, 0}, {SWI_ASK, 2, 0, 0}, {SWI_RELEASE, 5, 0, 0}},
        {{SWI_JOIN, 8, 1, 1}, {SWI_ASK, 0, 0, 0}, {SWI_ASK, 3, 0, 0}, {SWI_ASK, 4, 0, 0}},
        {{SWI_READ, 0, 4, 0},
         {SWI_READ, 99, 70000, 4096},
         {SWI_READ_NEXT, 0, 0, 0},
         {SWI_READ_NEXT, 103000, 0, 0}}};
    for (size_t i = 0; i < MOST_LINKS; i++) {
        swi_add(seed, links[i], sizeof links[i]);
        swi_add(seed, MARK, MARK_SIZE);
    }
}

struct blob make_seed(size_t index) {
    static const char contact[] =
        "Stepwell stream contact 3\n"
        "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\n127.0.0.1 5\n::1 6\n";
    static const uint8_t firsts[] = {TO_READER,
                                     TO_READER,
                                     TO_READER,
                                     TO_READER,
                                     TO_READER,
                                     TO_READER + 2 * TARGETS,
                                     TO_WRITER,
                                     TO_WRITER + 5 * TARGETS,
                                     TO_WRITER + 2 * TARGETS,
                                     TO_STRANGERS_WRITER,
                                     TO_CONTACT_FILE};
    SWI_AUTO(swi_bytes_free) swi_bytes seed = {0};
    struct blob made = {0};
    prepare();
    if (index >= LENGTH(firsts))
        return made;
    swi_add(&seed, &firsts[index], 1);
    if (firsts[index] % TARGETS == TO_READER)
        record_writer(index & 2 ? 8 : 0, index == 3 ? 200 : 2, index & 1, &seed);
    else if (firsts[index] == TO_CONTACT_FILE)
        swi_add(&seed, contact, strlen(contact));
    else
        add_readers(&seed);
    MUST(swi_bytes_check(&seed, &error));
    resize_blob(&made, seed.size);
    memcpy(made.data, seed.data, seed.size);
    return made;
}
