/* The steps that the WARM patch adds to an index scan, done with an unpatched server's own
 * routines on the rows of a real table. Loaded into a backend by measure_warm.py.
 *
 * time_step(table, index, step) returns the CPU nanoseconds for a row, at best of many passes:
 *   0  nothing but finding the row on its page
 *   1  copy its index entry into the scan's workspace
 *   2  follow its chain to the end, gathering the marks
 *   3  form an index entry from it, and compare that with the one that led there
 */
#include "postgres.h"

#include <time.h>

#include "access/genam.h"
#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/itup.h"
#include "fmgr.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/rel.h"

#if PG_VERSION_NUM < 100000 && !defined(TupleDescAttr)
#define TupleDescAttr(desc, i) ((desc)->attrs[i])
#endif

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(time_step);

/* Few enough that their pages stay in the CPU's cache: misses on table data are charged apart. */
enum { ROWS = 300, PASSES = 2000 };

typedef struct {
    Page page;
    OffsetNumber offset;
    IndexTuple entry;
} Row;

static double cpu_nanos(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static HeapTupleHeader version_at(Page page, OffsetNumber offset) {
    return (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, offset));
}

static IndexTuple entry_for(Relation table, Relation index, HeapTupleHeader version) {
    HeapTupleData tuple = {.t_data = version};
    Datum values[INDEX_MAX_KEYS];
    bool nulls[INDEX_MAX_KEYS];
    for (int i = 0; i < index->rd_att->natts; i++)
        values[i] = heap_getattr(&tuple, index->rd_index->indkey.values[i], table->rd_att, nulls + i);
    return index_form_tuple(index->rd_att, values, nulls);
}

static __attribute__((noinline)) int walk(Page page, OffsetNumber offset) {
    int marks = 0;
    TransactionId updater = InvalidTransactionId;
    while (offset >= FirstOffsetNumber && offset <= PageGetMaxOffsetNumber(page) &&
           ItemIdIsNormal(PageGetItemId(page, offset))) {
        HeapTupleHeader version = version_at(page, offset);
        if (updater && updater != HeapTupleHeaderGetXmin(version))
            break;
        marks |= version->t_infomask2;
        if (!HeapTupleHeaderIsHotUpdated(version))
            break;
        updater = HeapTupleHeaderGetRawXmax(version);
        offset = ItemPointerGetOffsetNumber(&version->t_ctid);
    }
    return marks;
}

static __attribute__((noinline)) bool recheck(Relation table, Relation index, const Row *row) {
    IndexTuple formed = entry_for(table, index, version_at(row->page, row->offset));
    bool same = true, null;
    for (int i = 0; i < index->rd_att->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(index->rd_att, i);
        same &= datumIsEqual(index_getattr(formed, i + 1, index->rd_att, &null),
                             index_getattr(row->entry, i + 1, index->rd_att, &null),
                             column->attbyval, column->attlen);
    }
    pfree(formed);
    return same;
}

static int read_rows(Relation table, Relation index, Row *rows) {
    int count = 0;
    for (BlockNumber block = 0; count < ROWS; block++) {
        Buffer buffer = ReadBuffer(table, block);
        Page page = memcpy(palloc(BLCKSZ), BufferGetPage(buffer), BLCKSZ);
        ReleaseBuffer(buffer);
        for (OffsetNumber at = 1; at <= PageGetMaxOffsetNumber(page) && count < ROWS; at++)
            rows[count++] = (Row){page, at, entry_for(table, index, version_at(page, at))};
    }
    return count;
}

Datum time_step(PG_FUNCTION_ARGS) {
    Relation table = relation_open(PG_GETARG_OID(0), AccessShareLock);
    Relation index = index_open(PG_GETARG_OID(1), AccessShareLock);
    static Row rows[ROWS];
    static char workspace[BLCKSZ];
    int step = PG_GETARG_INT32(2), count = read_rows(table, index, rows);
    double best = 1e18;
    for (int pass = 0; pass < PASSES; pass++) {
        volatile long sink = 0;
        size_t used = 0;
        double start = cpu_nanos();
        for (const Row *row = rows; row < rows + count; row++) {
            sink = version_at(row->page, row->offset)->t_infomask;
            if (step == 1) {
                size_t size = IndexTupleSize(row->entry);
                used = used + size > BLCKSZ ? 0 : used;
                sink = (long)memcpy(workspace + used, row->entry, size);
                used += MAXALIGN(size);
            } else if (step == 2) {
                sink = walk(row->page, row->offset);
            } else if (step == 3) {
                sink = recheck(table, index, row);
            }
        }
        (void)sink;
        best = Min(best, (cpu_nanos() - start) / count);
    }
    index_close(index, AccessShareLock);
    relation_close(table, AccessShareLock);
    PG_RETURN_FLOAT8(best);
}
