//! Keeps a jump of the clock from counting against any timeout, and from putting one off.

use crate::{
    ledger::{Db, Result},
    lifecycle::{OpKey, clock::Jump, rounds::Next},
};

pub fn follow(db: Db, jump: Jump) -> Result<()> {
    let unended = db.ops().unended()?.into_iter().map(|head| head.key);
    let awake = db.turns().open()?.into_iter().filter_map(|(_, op)| op);
    let mut ops: Vec<OpKey> = unended.chain(awake).collect();
    ops.sort();
    ops.dedup();
    for op in ops {
        let head = db.ops().head(op)?;
        if head.order.is_none() {
            continue;
        }
        match jump {
            Jump::Forward { from, to } => {
                db.holds().set(op, from, to)?;
                db.approvals().put_off(op, from, to - from)?;
            }
            // The times that were stored before it are now wrong by that much.
            Jump::Back(span) => {
                db.ops()
                    .set_state(op, head.state.with_clock_set_back(span))?;
                db.holds().set_back(op, span)?;
                db.approvals().set_back(op, span)?;
                db.rounds().update(op, |rounds| {
                    rounds.prompted_at = rounds.prompted_at.map(|at| at.before(span));
                    if let Some(Next::Prompt { due_at, .. }) = &mut rounds.next {
                        *due_at = due_at.before(span);
                    }
                })?;
            }
        }
    }
    Ok(())
}
