/* Plays conversations to the engine's sessions, in this process and without a socket. */
#include <sanitizer/asan_interface.h>

#include "src/engine/cache/eviction.h"
#include "src/engine/scan.h"
#include "src/engine/stages.h"
#include "src/protocol/cache.h"
#include "src/protocol/stages.h"
#include "test/parsers/conversation.h"
#include "test/parsers/fuzzer.h"

#define BUDGET (4 << 20)
#define CONNECTIONS 2
#define KNOWN_SCANS 8

static Session sessions[CONNECTIONS];
static uint64_t scans[KNOWN_SCANS]; /* the latest first */
static int failures;

static void resolve_scan(Part message, size_t offset) {
    uint64_t *words = message.data;
    size_t word = offset / sizeof *words;

    if (word < message.size / sizeof *words && words[word] < KNOWN_SCANS)
        words[word] = scans[words[word]];
}

/* From memory of its own size, so that ASan sees a read past its end. In staging it could not. */
static void send_message(Session *session, StepKind step, Part message) {
    CacheMessageKind kind = CACHE_LIST;

    if (step == STEP_STAGES)
        resolve_scan(message, offsetof(StageHeader, scan_id));
    else if (message.size >= sizeof kind)
        memcpy(&kind, message.data, sizeof kind);
    if (kind == CACHE_ADD_SEGMENT)
        resolve_scan(message, offsetof(SegmentMessage, scan));
    else if (kind != CACHE_OPEN && kind < CACHE_LIST)
        resolve_scan(message, offsetof(ScanMessage, scan));

    scratch_use_host(&session->scratch, 1);
    Part answer = (step == STEP_CACHE ? cache_handle : stages_run)(session, message);
    EXPECT(!__asan_region_is_poisoned(answer.data, answer.size));
    if (kind == CACHE_OPEN) {
        memmove(scans + 1, scans, sizeof scans - sizeof *scans);
        scans[0] = ((const ScanAnswer *)answer.data)->scan;
    }
    session_end_job(session);
}

static void send_request(Session *session, Part contents) {
    Request request = {0};
    Reply reply = {0};

    memcpy(&request, contents.data, LESSER(contents.size, sizeof request));
    request.threads = 1;
    session_handle(session, &request, &reply);
    failures += reply.status != STATUS_DONE;
}

static void hang_up(Session *session) {
    session_end_job(session);
    cache_end_connection(session);
}

static void play_step(Session *session, StepKind step, Part contents) {
    if (setjmp(session->scratch.on_failure) != 0) {
        failures++;
        session_end_job(session);
    } else if (step == STEP_REQUEST) {
        send_request(session, contents);
    } else if (step == STEP_STAGING) {
        memcpy(session->channel->staging, contents.data, contents.size);
    } else if (step == STEP_HANG_UP) {
        hang_up(session);
    } else if (!session->has_result) {
        send_message(session, step, contents);
    }
}

/* Whatever was said, all memory comes back. */
static void reset_engine(void) {
    EngineReport report;

    for (Session *session = sessions; session < sessions + CONNECTIONS; session++) {
        hang_up(session);
        memset(session->channel->staging, 0, sizeof(Conversation));
    }
    board->budgets[PLACE_HOST] = 0;
    /* It drops the tables of each database that the board lacks. */
    for (uint64_t only = 0; only < 2; only++) {
        for (int index = 0; index < MAX_CACHING_DATABASES; index++)
            board->databases[index] = only;
        cache_tidy();
    }
    store_report(&report);
    EXPECT(report.used[PLACE_HOST] == 0 && report.resident_values == 0);
    board->budgets[PLACE_HOST] = BUDGET;
    memset(scans, 0, sizeof scans);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *next = (const char *)data, *end = next + LESSER(size, STAGING_SIZE);

    while (next < end) {
        const char *stop = memmem(next + 1, end - next - 1, DIVIDER, DIVIDER_SIZE);
        size_t length = (stop ? stop : end) - next - 1;
        Part contents = {memcpy(malloc(length), next + 1, length), length};
        uint8_t code = *next;

        play_step(&sessions[code / STEP_KIND_COUNT % CONNECTIONS], code % STEP_KIND_COUNT,
                  contents);
        free(contents.data);
        next = stop ? stop + DIVIDER_SIZE : end;
    }
    reset_engine();
    return 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static Board own_board = {.budgets = {BUDGET}};
    static Conversation seed;

    board = &own_board;
    store_set_reclaimer(&cache_reclaimer);
    for (Session *session = sessions; session < sessions + CONNECTIONS; session++) {
        session->channel = calloc(1, sizeof(Channel));
        scratch_init(&session->scratch, &session->channel->cancelled);
    }
    for (int number = 0; make_conversation(number, &seed); number++) {
        LLVMFuzzerTestOneInput((const uint8_t *)seed.bytes, seed.size);
        if (failures > 0)
            errx(EXIT_FAILURE, "conversation %d no longer follows the protocol", number);
        save_seed(*argc, *argv, seed.bytes, seed.size);
    }
    for (Flaw flaw = FLAW_NONE + 1; flaw < FLAW_COUNT; flaw++) {
        make_flawed_conversation(flaw, &seed);
        LLVMFuzzerTestOneInput((const uint8_t *)seed.bytes, seed.size);
        EXPECT(failures == (int)flaw && sessions->scratch.status == STATUS_BAD_REQUEST);
        save_seed(*argc, *argv, seed.bytes, seed.size);
    }
    return 0;
}
