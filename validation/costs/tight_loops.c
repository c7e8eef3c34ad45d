/* Loops that are timed inside a backend. tight_loop(name) returns CPU nanoseconds per operation. */
#include "postgres.h"

#include <sys/mman.h>
#include <time.h>

#include "fmgr.h"
#include "storage/lwlock.h"
#include "utils/memutils.h"

PG_MODULE_MAGIC;

static double cpu_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* A page's first touch, and its share of giving the memory back. */
static double page_fault(void) {
    const long pages = 512;
    double start = cpu_nanos();
    volatile char *memory =
        mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long page = 0; page < pages; page++)
        memory[page * 4096] = 1;
    munmap((void *)memory, pages * 4096);
    return (cpu_nanos() - start) / pages;
}

static double lock_and_release(void) {
    enum { ROUNDS = 100000 };
    static LWLock lock;
    LWLockInitialize(&lock, LWTRANCHE_BUFFER_CONTENT);
    double start = cpu_nanos();
    for (int round = 0; round < ROUNDS; round++) {
        LWLockAcquire(&lock, LW_SHARED);
        LWLockRelease(&lock);
    }
    return (cpu_nanos() - start) / ROUNDS;
}

static double allocate(MemoryContext context, bool and_free) {
    enum { ROUNDS = 100, CHUNKS = 1000 };
    static void *chunks[CHUNKS];
    double start = cpu_nanos();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CHUNKS; i++)
            chunks[i] = MemoryContextAlloc(context, 48);
        for (int i = 0; and_free && i < CHUNKS; i++)
            pfree(chunks[i]);
        MemoryContextReset(context);
    }
    return (cpu_nanos() - start) / (ROUNDS * CHUNKS);
}

/* The steps of a delta encoder, on rows of random letters: too many for a branch predictor. */
enum { ROWS = 256, LENGTH = 800, CHUNK = 4, BUCKETS = 1024 };
static uint8 rows[ROWS + 1][LENGTH + CHUNK], output[2 * LENGTH];
static int16 heads[BUCKETS], earlier[LENGTH];

static uint32 hash(const uint8 *at) {
    uint32 word;
    memcpy(&word, at, CHUNK);
    return (word * 2654435761u) / (UINT32_MAX / BUCKETS + 1);
}

static __attribute__((noinline)) void remember(const uint8 *old) {
    memset(heads, -1, sizeof heads);
    for (int at = 0; at < LENGTH; at += CHUNK) {
        int16 *head = &heads[hash(old + at)];
        earlier[at] = *head;
        *head = at;
    }
}

static __attribute__((noinline)) int common(const uint8 *a, const uint8 *b, int most) {
    int length = 0;
    while (length < most && a[length] == b[length])
        length++;
    return length;
}

/* Looks every position up, and writes it as a literal with its bit in a control byte. */
static __attribute__((noinline)) int look_up(const uint8 *old, const uint8 *new) {
    uint8 *out = output, *control = output, bit = 0;
    for (int at = 0; at < LENGTH; at++, bit <<= 1) {
        int longest = 0;
        for (int from = heads[hash(new + at)]; from >= 0; from = earlier[from]) {
            int length = common(old + from, new + at, LENGTH - Max(from, at));
            longest = Max(longest, length);
        }
        if (bit == 0)
            *(control = out++) = 0, bit = 1;
        *control |= longest >= CHUNK ? bit : 0;
        *out++ = new[at];
    }
    return out - output;
}

/* The CRC of PostgreSQL 9.4 and before: each byte waits for a table lookup by the one before. */
static uint32 checksum(const uint8 *row, const uint32 *table, int length) {
    uint32 crc = 0;
    for (int at = 0; at < length; at++)
        crc = table[crc >> 24 ^ row[at]] ^ crc << 8;
    return crc;
}

static double crc_bytewise(void) {
    static uint32 table[256];
    static volatile uint32 sink;
    for (int entry = 0; entry < 256; entry++)
        table[entry] = random() << 1;
    double start = cpu_nanos();
    sink += checksum((const uint8 *)rows, table, sizeof rows);
    return (cpu_nanos() - start) * 1024 / sizeof rows;
}

/* delta_lookup finds every bucket empty, and delta_collision those that 200 chunks leave empty.
 * With delta_collision_repeated, the branch predictor learns which those are. */
static double delta(const char *step) {
    static volatile int sink;
    bool compares = !strcmp(step, "delta_byte"), remembers = !strcmp(step, "delta_history");
    bool repeats = !strcmp(step, "delta_collision_repeated");
    int count = remembers ? ROWS * LENGTH / CHUNK : ROWS * LENGTH;
    for (int row = 0; row <= ROWS; row++)
        for (int at = 0; at < LENGTH; at++)
            rows[row][at] = compares ? 'a' : 'a' + random() % 26;
    remember(rows[ROWS]);
    if (!strcmp(step, "delta_lookup"))
        memset(heads, -1, sizeof heads);
    double start = cpu_nanos();
    for (int row = 0; row < ROWS; row++) {
        if (compares)
            sink += common(rows[ROWS], rows[row], LENGTH);
        else if (remembers)
            remember(rows[row]);
        else
            sink += look_up(rows[ROWS], rows[repeats ? 0 : row]);
    }
    return (cpu_nanos() - start) / count;
}

static double run(const char *name) {
    MemoryContext parent = CurrentMemoryContext;
    if (!strcmp(name, "page_fault"))
        return page_fault();
    if (!strcmp(name, "lwlock_looped"))
        return lock_and_release();
    if (!strcmp(name, "crc_bytewise"))
        return crc_bytewise();
    if (!strncmp(name, "delta_", 6))
        return delta(name);
    if (!strncmp(name, "aset_", 5))
        return allocate(AllocSetContextCreate(parent, "loop", ALLOCSET_DEFAULT_SIZES),
                        !strcmp(name, "aset_free"));
#if PG_VERSION_NUM >= 170000
    if (!strcmp(name, "bump_allocate"))
        return allocate(BumpContextCreate(parent, "loop", ALLOCSET_DEFAULT_SIZES), false);
#endif
#if PG_VERSION_NUM >= 150000
    if (!strcmp(name, "generation_allocate"))
        return allocate(GenerationContextCreate(parent, "loop", ALLOCSET_DEFAULT_SIZES), false);
#elif PG_VERSION_NUM >= 110000
    if (!strcmp(name, "generation_allocate"))
        return allocate(GenerationContextCreate(parent, "loop", ALLOCSET_DEFAULT_MAXSIZE), false);
#endif
    return 0; /* This release lacks it. */
}

PG_FUNCTION_INFO_V1(tight_loop);
Datum tight_loop(PG_FUNCTION_ARGS) { PG_RETURN_FLOAT8(run(PG_GETARG_CSTRING(0))); }
