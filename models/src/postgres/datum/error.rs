//! An error that the server would send to its client.

use std::fmt;

/// The class of an error; each has its SQLSTATE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ErrorKind {
    NotSupported,
    CardinalityViolation,
    StringTooLong,
    OutOfRange,
    DivisionByZero,
    InvalidLogarithm,
    InvalidPower,
    InvalidParameter,
    InvalidText,
    NotNullViolation,
    ForeignKeyViolation,
    UniqueViolation,
    CheckViolation,
    InvalidTransactionState,
    InFailedTransaction,
    InvalidSavepoint,
    SerializationFailure,
    Deadlock,
    DatatypeMismatch,
    UndefinedObject,
    LimitExceeded,
    /// pgsim's own limit on simulated time.
    PastHorizon,
    NotInPrerequisiteState,
    LockNotAvailable,
    QueryCanceled,
}

impl ErrorKind {
    pub fn sqlstate(self) -> &'static str {
        match self {
            Self::NotSupported => "0A000",
            Self::CardinalityViolation => "21000",
            Self::StringTooLong => "22001",
            Self::OutOfRange => "22003",
            Self::DivisionByZero => "22012",
            Self::InvalidLogarithm => "2201E",
            Self::InvalidPower => "2201F",
            Self::InvalidParameter => "22023",
            Self::InvalidText => "22P02",
            Self::NotNullViolation => "23502",
            Self::ForeignKeyViolation => "23503",
            Self::UniqueViolation => "23505",
            Self::CheckViolation => "23514",
            Self::InvalidTransactionState => "25000",
            Self::InFailedTransaction => "25P02",
            Self::InvalidSavepoint => "3B001",
            Self::SerializationFailure => "40001",
            Self::Deadlock => "40P01",
            Self::DatatypeMismatch => "42804",
            Self::UndefinedObject => "42704",
            Self::LimitExceeded | Self::PastHorizon => "54000",
            Self::NotInPrerequisiteState => "55000",
            Self::LockNotAvailable => "55P03",
            Self::QueryCanceled => "57014",
        }
    }

    /// Whether pgbench counts the transaction as failed and carries on, rather than ending the client.
    pub fn is_retryable(self) -> bool {
        matches!(self, Self::SerializationFailure | Self::Deadlock)
    }
}

/// One pointer wide, so that a `Result<Value, SqlError>` is no larger than a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError(Box<(ErrorKind, String)>);

impl SqlError {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    pub fn message(&self) -> &str {
        &self.0.1
    }

    #[cold]
    pub fn division_by_zero() -> Self {
        Self::new(ErrorKind::DivisionByZero, "division by zero")
    }

    #[cold]
    pub fn out_of_range(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::OutOfRange, format!("{what} out of range"))
    }

    #[cold]
    pub fn invalid_text(type_name: impl fmt::Display, text: &str) -> Self {
        let shown: String = text.chars().take(80).collect();
        Self::new(
            ErrorKind::InvalidText,
            format!("invalid input for type {type_name}: \"{shown}\""),
        )
    }

    #[cold]
    pub fn invalid_parameter(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidParameter, message)
    }

    #[cold]
    pub fn not_supported(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::NotSupported, format!("{what} is not modelled"))
    }

    pub fn unique_violation(constraint: &str) -> Self {
        let message = format!("duplicate key violates unique constraint \"{constraint}\"");
        Self::new(ErrorKind::UniqueViolation, message)
    }

    pub fn not_null_violation(table: &str, column: &str) -> Self {
        let message = format!("null in column \"{column}\" of \"{table}\" violates NOT NULL");
        Self::new(ErrorKind::NotNullViolation, message)
    }

    pub fn check_violation(table: &str, constraint: &str) -> Self {
        let message = format!("a row of \"{table}\" violates check constraint \"{constraint}\"");
        Self::new(ErrorKind::CheckViolation, message)
    }

    pub fn foreign_key_violation(table: &str, constraint: &str) -> Self {
        let message = format!(
            "a row of \"{table}\" would refer to no row, which violates foreign key \"{constraint}\""
        );
        Self::new(ErrorKind::ForeignKeyViolation, message)
    }

    pub fn serialization_failure() -> Self {
        let message = "could not serialize access: the row was changed concurrently";
        Self::new(ErrorKind::SerializationFailure, message)
    }

    pub fn deadlock() -> Self {
        Self::new(ErrorKind::Deadlock, "deadlock detected")
    }

    pub fn lock_not_available(table: &str) -> Self {
        Self::new(ErrorKind::LockNotAvailable, format!("could not lock a row of \"{table}\""))
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for SqlError {}
