//! The kinds of work that a CPU does.

macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $(#[doc = $meaning] $variant,)* }

        impl $kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            pub const COUNT: usize = Self::ALL.len();

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

named! {
    /// Work whose price is the parameter `cost.NAME`.
    Op {
        ClientStatement = "client_statement" "pgbench sends one statement and reads its result.",
        ClientMeta = "client_meta" "pgbench evaluates one backslash command.",
        Connect = "connect" "Forking a backend and starting its session.",
        ColdSession = "cold_session" "What a session's first statement adds, to fill its caches.",
        Disconnect = "disconnect" "A backend's exit.",
        SocketReceive = "socket_receive" "A backend waits for one request and reads it.",
        SocketSend = "socket_send" "A backend flushes one response.",
        StatementSimple = "statement_simple" "Protocol and portal handling of a simple query.",
        StatementExtended = "statement_extended" "Bind, Describe, Execute and Sync of one statement.",
        ParseMessage = "parse_message" "The unnamed Parse message of -M extended.",
        ParseUtility = "parse_utility" "Parsing a statement such as BEGIN.",
        Parse = "parse" "Parsing, analysing and rewriting, for each table of a statement.",
        PlanScan = "plan_scan" "Planning the scan of one table.",
        PlanInsert = "plan_insert" "Planning a statement that scans no table.",
        PlanCached = "plan_cached" "Revalidating a prepared plan.",
        ExecutorSelect = "executor_select" "Starting and ending the executor for a SELECT.",
        ExecutorUpdate = "executor_update" "Starting and ending the executor for an UPDATE or DELETE.",
        ExecutorInsert = "executor_insert" "Starting and ending the executor for an INSERT.",
        ExecutorJoin = "executor_join" "What each joined table adds to starting and ending the executor.",
        ExecutorJoinColumn = "executor_join_column" "What each column that a join passes on adds to that.",
        ExecutorResultColumn = "executor_result_column" "Setting up and describing each further column of a result.",
        Transaction = "transaction" "Starting and cleaning up a transaction.",
        Commit = "commit" "What a transaction with an XID adds, apart from WAL and the commit log.",
        RelationLock = "relation_lock" "Taking and releasing a relation lock by the fast path.",
        HeavyLock = "heavy_lock" "Taking and releasing a lock in the shared lock table.",
        Snapshot = "snapshot" "The fixed part of taking a snapshot.",
        SnapshotPerBackend = "snapshot_per_backend" "Looking at one connection for a snapshot.",
        XidAssign = "xid_assign" "Assigning an XID.",
        XidClear = "xid_clear" "Taking one transaction out of the proc array.",
        LwLock = "lwlock" "Acquiring and releasing an LWLock that nobody else wants.",
        BufferLookup = "buffer_lookup" "Finding, pinning and unpinning a shared buffer.",
        BufferRead = "buffer_read" "Reading a page from the OS into a shared buffer.",
        BufferWrite = "buffer_write" "Writing a shared buffer to the OS.",
        PageChecksum = "page_checksum" "The checksum of one page.",
        RelationExtend = "relation_extend" "Adding a page to a relation.",
        FsmSearch = "fsm_search" "Asking the free space map for a page.",
        BtreeLevel = "btree_level" "Searching one B-tree page.",
        BtreeScan = "btree_scan" "Beginning, positioning and ending an index scan.",
        BtreeNext = "btree_next" "Each further entry of an index scan.",
        BtreeInsert = "btree_insert" "Adding one entry to a leaf.",
        BtreeSplit = "btree_split" "Splitting a B-tree page.",
        HeapFetch = "heap_fetch" "Looking at one row version through an index.",
        WarmKeyCopy = "warm_key_copy" "With WARM, an index scan keeps one entry's key for a recheck.",
        WarmChainWalk = "warm_chain_walk" "With WARM, looking at one row version for its chain's marks.",
        WarmRecheck = "warm_recheck" "Comparing an index entry with the row version that it led to.",
        ScanPage = "scan_page" "One page of a sequential scan.",
        ScanTuple = "scan_tuple" "One row version of a sequential scan, with one comparison.",
        ScanTuplePlain = "scan_tuple_plain" "One row version of a sequential scan that has no condition.",
        Operator = "operator" "One simple operator of an expression.",
        OperatorNumeric = "operator_numeric" "One operator on numerics.",
        OperatorText = "operator_text" "One function that builds or searches a string.",
        OperatorConversion = "operator_conversion" "Printing a value as text, or reading it.",
        OperatorHeavy = "operator_heavy" "A cryptographic hash or a regular expression.",
        CollatedCompare = "collated_compare" "What a collation other than C adds to a comparison.",
        HeapInsert = "heap_insert" "Inserting a row into a page.",
        HeapUpdate = "heap_update" "Updating a row.",
        HeapDelete = "heap_delete" "Deleting a row.",
        HeapLock = "heap_lock" "Locking a row.",
        PglzCompress = "pglz_compress" "Compressing a kilobyte with pglz.",
        PglzExpand = "pglz_expand" "Getting a kilobyte back from pglz.",
        Lz4Compress = "lz4_compress" "Compressing a kilobyte with LZ4.",
        Lz4Expand = "lz4_expand" "Getting a kilobyte back from LZ4.",
        ZstdCompress = "zstd_compress" "Compressing a kilobyte of a page image with Zstandard.",
        PruneItem = "prune_item" "Pruning and compacting a page, for each line pointer.",
        WalRecord = "wal_record" "Assembling a small WAL record and its CRC.",
        WalCopy = "wal_copy" "Copying a small record into the WAL buffers, under an insertion lock.",
        WalKilobyte = "wal_kilobyte" "CRC and copy of each further kilobyte of a record.",
        WalWrite = "wal_write" "Writing a page of WAL to the OS.",
        ClogLookup = "clog_lookup" "Reading a transaction's status, under the commit log's lock.",
        ClogSet = "clog_set" "Writing a transaction's status, under the commit log's lock.",
        ClogReadPage = "clog_read_page" "Reading a page of the commit log from the OS.",
        SubtransEntry = "subtrans_entry" "Reading or writing a subtransaction's parent, under that log's lock.",
        SubtransPage = "subtrans_page" "Moving a page of subtransactions' parents to or from the OS.",
        MultiXactEntry = "multixact_entry" "Reading or writing a multixact in one of its two logs, under the lock.",
        MultiXactPage = "multixact_page" "Moving a page of multixacts to or from the OS.",
        RowSend = "row_send" "Sending one result row, and receiving it.",
        ExplainRow = "explain_row" "EXPLAIN ANALYZE reads the clock before and after one row.",
        ColumnSend = "column_send" "Sending each further column of a result row.",
        SendKilobyte = "send_kilobyte" "Sending a kilobyte of strings in result rows.",
        ExecutorRow = "executor_row" "The executor's work for each further row that a statement changes.",
        TupleColumn = "tuple_column" "Taking one column out of a tuple and forming it into another.",
        TupleKilobyte = "tuple_kilobyte" "Copying a kilobyte of tuples, into a sort or onto a page.",
        SortRow = "sort_row" "Putting a row into a sort, and fetching it again.",
        SortDatum = "sort_datum" "As sort_row, for a lone column that is sorted as a bare value.",
        SortCompare = "sort_compare" "One comparison of random keys in a sort, through a function pointer.",
        SortCompareForeseen = "sort_compare_foreseen" "As sort_compare, where the CPU predicts the outcome.",
        SortCompareInline = "sort_compare_inline" "One comparison of random keys in a sort that is specialised for integers.",
        SortCompareInlineForeseen = "sort_compare_inline_foreseen" "As sort_compare_inline, where the CPU predicts the outcome.",
        SortTie = "sort_tie" "What a tie on the first key adds to a comparison.",
        AsetAllocate = "aset_allocate" "Allocating a chunk in an AllocSet.",
        GenerationAllocate = "generation_allocate" "Allocating a chunk in a generation context.",
        BumpAllocate = "bump_allocate" "Allocating a chunk in a bump context.",
        AsetFree = "aset_free" "Freeing one chunk, in an AllocSet or a generation context.",
        PageFault = "page_fault" "Getting 4 kB of fresh memory from the kernel, and giving it back.",
        DeltaHistory = "delta_history" "Adding a chunk of an old row version to pgrb's history.",
        DeltaLookup = "delta_lookup" "Looking one position of a new row version up in pgrb's history.",
        DeltaCollision = "delta_collision" "What a bucket that is in use adds to such a lookup.",
        DeltaCollisionRepeated = "delta_collision_repeated" "The same, where the row before had one too and the CPU predicts it.",
        DeltaByte = "delta_byte" "Comparing one byte of two row versions, for an UPDATE's WAL record.",
        CrcBytewise = "crc_bytewise" "The CRC of a kilobyte of WAL, worked out a byte at a time.",
        BufferLookupLooped = "buffer_lookup_looped" "As buffer_lookup, when one statement does it again and again.",
        BtreeLevelLooped = "btree_level_looped" "As btree_level, when one statement does it again and again.",
        BtreeScanLooped = "btree_scan_looped" "As btree_scan, when one statement does it again and again.",
        BtreeInsertLooped = "btree_insert_looped" "As btree_insert, when one statement does it again and again.",
        HeapInsertLooped = "heap_insert_looped" "As heap_insert, when one statement does it again and again.",
        HeapUpdateLooped = "heap_update_looped" "As heap_update, when one statement does it again and again.",
        HeapDeleteLooped = "heap_delete_looped" "As heap_delete, when one statement does it again and again.",
        HeapLockLooped = "heap_lock_looped" "As heap_lock, when one statement does it again and again.",
        WalRecordLooped = "wal_record_looped" "As wal_record, when one statement does it again and again.",
        WalCopyLooped = "wal_copy_looped" "As wal_copy, when one statement does it again and again.",
        LwLockLooped = "lwlock_looped" "As lwlock, when one statement does it again and again.",
        HeapFetchLooped = "heap_fetch_looped" "As heap_fetch, when one statement does it again and again.",
        AggregateRow = "aggregate_row" "Adding one row to an aggregate.",
        HashRow = "hash_row" "Finding a row's key in the hash table of a GROUP BY or a join.",
    }
}

impl Op {
    pub const LOOPED: usize = 12;

    /// Most prices are those of one-row statements, whose code is cold. For an operation that is far
    /// cheaper in a loop: what it is there, its place among such operations, and how many times a
    /// one-row statement may be charged for it. Inserts and updates are charged in halves.
    #[inline]
    pub const fn looped(self) -> Option<(Self, usize, u8)> {
        Some(match self {
            Self::BufferLookup => (Self::BufferLookupLooped, 0, 16),
            Self::BtreeLevel => (Self::BtreeLevelLooped, 1, 8),
            Self::BtreeScan => (Self::BtreeScanLooped, 2, 2),
            Self::BtreeInsert => (Self::BtreeInsertLooped, 3, 2),
            Self::HeapInsert => (Self::HeapInsertLooped, 4, 2),
            Self::HeapUpdate => (Self::HeapUpdateLooped, 5, 2),
            Self::HeapDelete => (Self::HeapDeleteLooped, 6, 1),
            Self::HeapLock => (Self::HeapLockLooped, 7, 1),
            Self::WalRecord => (Self::WalRecordLooped, 8, 4),
            Self::WalCopy => (Self::WalCopyLooped, 9, 4),
            Self::LwLock => (Self::LwLockLooped, 10, 48),
            Self::HeapFetch => (Self::HeapFetchLooped, 11, 8),
            _ => return None,
        })
    }
}

named! {
    /// Time on a CPU whose price the machine sets.
    Overhead {
        LineTransfer = "cache_line_transfer" "Waiting for a shared cache line to arrive.",
        MemoryStall = "memory_stall" "Waiting for pages and buffer headers to reach the CPU.",
        Spin = "spin" "Spinning on a spinlock.",
        WakeUp = "wake_up" "Waking another process.",
        ContextSwitch = "context_switch" "Getting back onto a CPU.",
        Flush = "flush" "The kernel's work on a flush of the WAL.",
        Declared = "declared" "Work that a script declares with a pgsim comment.",
    }
}
