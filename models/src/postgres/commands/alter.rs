//! `ALTER TABLE` and `ALTER INDEX`.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{AlterAction, AlterTable};

use super::{constraint, names};
use crate::postgres::Backend;
use crate::postgres::locks::LockMode;
use crate::postgres::session::Fault;

pub async fn alter(me: &Backend<'_>, alter: &AlterTable) -> Result<(), Fault> {
    let id = names::lock(me, &alter.name, LockMode::AccessExclusive).await?.id;
    for action in &alter.actions {
        match action {
            AlterAction::AddConstraint(written) => constraint::add(me, id, written, alter.only)?,
            _ => return Err(Refusal::new("this build does not run this action", "use a later build").into()),
        }
    }
    Ok(())
}
