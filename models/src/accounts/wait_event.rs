//! What a process can wait for, and what each release calls it.

use pgsim_workload::Release;

/// Names, each with the major release that brought it in. An earlier release borrows the first.
type Names = &'static [(u32, &'static str)];

fn name_in(names: Names, release: Release) -> &'static str {
    let current = names.iter().rfind(|(since, _)| *since * 10_000 <= release.version_number());
    current.unwrap_or(&names[0]).1
}

macro_rules! events {
    (
        tranches { $($tranche:ident = $tranche_names:expr,)* }
        others { $($event:ident = $event_names:expr,)* }
    ) => {
        /// An LWLock, or a family of them that share a name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tranche { $($tranche,)* }

        impl Tranche {
            pub const ALL: &[Self] = &[$(Self::$tranche,)*];
            pub const COUNT: usize = Self::ALL.len();

            fn names(self) -> Names {
                match self { $(Self::$tranche => &$tranche_names,)* }
            }

            pub fn event(self) -> WaitEvent {
                match self { $(Self::$tranche => WaitEvent::$tranche,)* }
            }
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum WaitEvent { $($tranche,)* $($event,)* }

        impl WaitEvent {
            pub const ALL: &[Self] = &[$(Self::$tranche,)* $(Self::$event,)*];
            pub const COUNT: usize = Self::ALL.len();

            fn names(self) -> Names {
                match self {
                    $(Self::$tranche => &$tranche_names,)*
                    $(Self::$event => &$event_names,)*
                }
            }
        }
    };
}

events! {
    tranches {
        BufferContent = [(10, "LWLock:buffer_content"), (13, "LWLock:BufferContent")],
        BufferMapping = [(10, "LWLock:buffer_mapping"), (13, "LWLock:BufferMapping")],
        Clog = [(10, "LWLock:CLogControlLock"), (13, "LWLock:XactSLRU")],
        ClogBuffer = [(10, "LWLock:clog"), (13, "LWLock:XactBuffer")],
        LockManager = [(10, "LWLock:lock_manager"), (13, "LWLock:LockManager")],
        MultiXactGen = [(10, "LWLock:MultiXactGenLock"), (13, "LWLock:MultiXactGen")],
        MultiXactMember = [(10, "LWLock:MultiXactMemberControlLock"), (13, "LWLock:MultiXactMemberSLRU")],
        MultiXactMemberBuffer = [(10, "LWLock:multixact_member"), (13, "LWLock:MultiXactMemberBuffer")],
        MultiXactOffset = [(10, "LWLock:MultiXactOffsetControlLock"), (13, "LWLock:MultiXactOffsetSLRU")],
        MultiXactOffsetBuffer = [(10, "LWLock:multixact_offset"), (13, "LWLock:MultiXactOffsetBuffer")],
        ProcArray = [(10, "LWLock:ProcArrayLock"), (13, "LWLock:ProcArray")],
        Subtrans = [(10, "LWLock:SubtransControlLock"), (13, "LWLock:SubtransSLRU")],
        SubtransBuffer = [(10, "LWLock:subtrans"), (13, "LWLock:SubtransBuffer")],
        WalInsert = [(10, "LWLock:wal_insert"), (13, "LWLock:WALInsert")],
        WalWriteLock = [(10, "LWLock:WALWriteLock"), (13, "LWLock:WALWrite")],
        XidGen = [(10, "LWLock:XidGenLock"), (13, "LWLock:XidGen")],
    }
    others {
        Runnable = [(10, "CPU:runnable")],
        ClientRead = [(10, "Client:ClientRead")],
        PoolQueue = [(10, "Pool:Queue")],
        Idle = [(10, "Idle")],
        BufferIo = [(10, "LWLock:buffer_io"), (13, "LWLock:BufferIO"), (14, "IPC:BufferIO"), (17, "IPC:BufferIo")],
        BufferPin = [(10, "BufferPin:BufferPin")],
        ClogGroupUpdate = [(11, "IPC:ClogGroupUpdate"), (13, "IPC:XactGroupUpdate")],
        ProcArrayGroupUpdate = [(10, "IPC:ProcArrayGroupUpdate"), (17, "IPC:ProcarrayGroupUpdate")],
        DataFileRead = [(10, "IO:DataFileRead")],
        DataFileSync = [(10, "IO:DataFileSync")],
        DataFileWrite = [(10, "IO:DataFileWrite")],
        WalSync = [(12, "IO:WALSync"), (17, "IO:WalSync")],
        LockAdvisory = [(10, "Lock:advisory")],
        LockExtend = [(10, "Lock:extend")],
        LockRelation = [(10, "Lock:relation")],
        LockTransaction = [(10, "Lock:transactionid")],
        LockTuple = [(10, "Lock:tuple")],
        CommitDelay = [(10, "Timeout:CommitDelay")],
        PgSleep = [(10, "Timeout:PgSleep")],
        SpinDelay = [(16, "Timeout:SpinDelay")],
        VacuumTruncate = [(15, "Timeout:VacuumTruncate")],
        VacuumDelay = [(13, "Timeout:VacuumDelay")],
    }
}

impl Tranche {
    pub fn name(self, release: Release) -> &'static str {
        name_in(self.names(), release).trim_start_matches("LWLock:")
    }

    /// Its name in each release.
    pub fn all_names(self) -> impl Iterator<Item = &'static str> {
        self.names().iter().map(|(_, name)| name.trim_start_matches("LWLock:"))
    }
}

impl WaitEvent {
    pub fn name(self, release: Release) -> &'static str {
        name_in(self.names(), release)
    }

    /// The newest release's name, for messages.
    pub fn label(self) -> &'static str {
        let names = self.names();
        names[names.len() - 1].1
    }
}
