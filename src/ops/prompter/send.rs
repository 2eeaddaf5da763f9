//! Gives an op its model and its permission mode, and sends the prompt of its next round.

use std::sync::atomic::Ordering;

use super::Prompter;
use crate::{
    books,
    dsh::{Client, HomeSettings, Prompt},
    health::{Feature, GuardCheck},
    ledger::Db,
    lifecycle::{Cause, Conclusion, OpHead, OpKey, Order, Stop, loan::Loan, plan::Action},
    model::{
        Changes, ErrorCode, Hint, Message, Note, PermissionMode, Problem, Session, Standing, Time,
        secret,
    },
    ops::attachments,
    platform::blocking,
};

impl Prompter {
    /// An outage leaves the op queued or, once the prompt may have gone, for dsh's log to account
    /// for. Any other failure ends it.
    pub async fn send(&self, op: OpKey, client: &Client) -> Result<(), Problem> {
        let sent = self.prepare_and_prompt(op, client).await;
        self.checkpoints.drop_whole_op_if_unsent(op).await;
        let Err(problem) = sent else {
            return Ok(());
        };
        if matches!(
            problem.code,
            ErrorCode::DshUnreachable | ErrorCode::LedgerUnavailable
        ) {
            return Err(problem);
        }
        let mut why = problem.detail;
        // With no key, dsh 0.2 offers no model, and says no more than that.
        if problem.code == ErrorCode::RefusedByDsh {
            if let Some(names) = self.unset_keys().await {
                why = message!("provider-key-missing", names, why);
            } else if matches!(client.key_source().await, Ok(None)) {
                why = Hint::NoKey.after(message!("send-failed-no-key", why));
            }
        }
        if self.placer.relocate_if_broken(op, client).await? {
            return Ok(());
        }
        let failure = Conclusion::Failed(Stop::new(Cause::Error, why));
        self.edges
            .ledger
            .write(move |db| books::ops::end(db, op, failure, Time::now()))
            .await?;
        Ok(())
    }

    /// The keys of other providers that dsh's settings name, and that it has no value for.
    async fn unset_keys(&self) -> Option<String> {
        let names = HomeSettings::read(&self.edges.status.get().dsh_home?).key_names();
        let unset = self.edges.upstream.guard()?.unset_keys(&names).await.ok()?;
        (!unset.is_empty()).then(|| unset.join(", "))
    }

    async fn fill_worktree(&self, op: OpKey, order: &Order) -> Result<(), Problem> {
        let mut after = None;
        if let Some(earlier) = order.after.filter(|_| order.workplace.worktree.is_some()) {
            let cwd = self.edges.head(earlier).await?.cwd.unwrap_or_default();
            after = self.checkpoints.worktree_at(cwd.as_ref()).await?;
        }
        let filled = self
            .checkpoints
            .fill_worktree(&order.workplace, after)
            .await?;
        let guard = self.edges.status.get().guard;
        let is_isolated =
            matches!(guard, GuardCheck::Present { report, .. } if report.shows_copies);
        // The copy would cover itself.
        let holds_data = self.edges.data.path().starts_with(&order.workplace.project);
        if filled == Some(true) && (holds_data || !is_isolated) {
            self.remark(op, message!("note-worktree-not-isolated"))
                .await?;
        }
        Ok(())
    }

    /// Only another worktree starts from work that is still in one.
    async fn note_missing_work(&self, op: OpKey, order: &Order) -> Result<(), Problem> {
        let Some(earlier) = order.after else {
            return Ok(());
        };
        let read = move |db: Db| Ok((db.ops().head(earlier)?.id, db.changes().get(earlier)?));
        let (earlier, changes) = self.edges.ledger.read(read).await?;
        match changes.filter(Changes::has_files).map(|it| it.state) {
            None | Some(Standing::InProject) => Ok(()),
            Some(Standing::InWorktree) if order.workplace.worktree.is_some() => Ok(()),
            _ => {
                self.remark(op, message!("note-starts-without-work", earlier))
                    .await
            }
        }
    }

    async fn remark(&self, op: OpKey, remark: Message) -> Result<(), Problem> {
        let note = Note::Remark(remark);
        let noted = self.edges.ledger.write(move |db| {
            db.ops().update_details(op, |details| {
                if !details.notes.contains(&note) {
                    details.notes.push(note);
                }
            })
        });
        Ok(noted.await?)
    }

    async fn prepare_and_prompt(&self, op: OpKey, client: &Client) -> Result<(), Problem> {
        let head = self.edges.head(op).await?;
        let OpHead {
            id,
            session_id: Some(session_id),
            cwd: Some(cwd),
            order: Some(order),
            is_logged,
            ..
        } = head
        else {
            return Ok(());
        };
        self.edges.compatibility.permit(Feature::Delegating).await?;
        self.placer.ensure_usable(&session_id, &cwd).await?;
        let environment = self.environments.of(op, &order);
        environment.map_err(|why| Problem::new(ErrorCode::BadRequest, why))?;
        let session = Session::with_id(session_id.clone());
        if !self
            .planner
            .is_still_due(&Action::Send(op), &session, client)
            .await?
        {
            return Ok(());
        }
        // Always, since the session keeps the last op's choice.
        if let Some(selection) = &order.selection {
            self.models
                .select_model(client, &session_id, selection)
                .await?;
        }
        self.fill_worktree(op, &order).await?;
        if !is_logged {
            self.note_missing_work(op, &order).await?;
        }
        let is_recorded = self.checkpoints.are_on() && !order.workplace.project.is_empty();
        if is_recorded && order.may_write() && !self.edges.is_guarded() {
            self.checkpoints.begin_whole_op(op).await?;
        }
        let _alone = self.session_locks.lock(&session_id).await;
        // All that can take a while, and a person's turn must never run under this op's mode.
        if !self
            .planner
            .is_still_due(&Action::Send(op), &session, client)
            .await?
        {
            return Ok(());
        }
        let read_id = session_id.clone();
        let (task, rounds, state) = self
            .edges
            .ledger
            .read(move |db| {
                Ok((
                    db.ops().task(op)?,
                    db.rounds().of(op)?,
                    db.sessions().state(&read_id)?,
                ))
            })
            .await?;
        let (sent_as, (mut text, images)) = match rounds.next_prompt(&order) {
            Some(further) => {
                let of = session_id.clone();
                let recall = move |db: Db| books::rounds::with_task_recalled(db, op, &of, further);
                let text = self.edges.ledger.read(recall).await?;
                (id.steering(&secret::new_id("round")), (text, Vec::new()))
            }
            None => {
                let files = order.attachments.clone();
                let whole = blocking(move || attachments::prompt_with(&task, &files)).await??;
                let again = is_logged.then(|| id.repeating_task(&secret::new_id("round")));
                (again.unwrap_or(id), whole)
            }
        };
        if order.permission_mode == PermissionMode::DangerFullAccess {
            let loan = Loan {
                session_id: session_id.clone(),
                op: Some(op),
                is_inherited: false,
                lent_at: Time::now(),
                returned_at: None,
            };
            self.edges
                .ledger
                .write(move |db| db.loans().add(&loan))
                .await?;
        }
        // A prompt that is left in dsh's queue runs first. The guard sets the mode after that.
        let is_left_to_guard =
            state.has_queued_turn() && state.mode.is_some() && self.edges.is_guarded();
        if !is_left_to_guard {
            client
                .set_permission_mode(&session_id, order.permission_mode)
                .await?;
        }
        self.has_sent_an_op.store(true, Ordering::SeqCst);
        let sent_to = session_id.clone();
        let mark_sent = self.edges.ledger.write(move |db| {
            if !books::rounds::mark_sent(db, op, Time::now())? {
                return Ok(false);
            }
            db.loans().end(&sent_to, Some(op), Time::now())?;
            if is_recorded && !db.changes().is_open(op)? {
                db.changes().open(op, Time::now())?;
            }
            Ok(true)
        });
        if mark_sent.await? {
            // With a guard, the agent hears it at its next step.
            if !self.edges.is_guarded()
                && let Some(news) = self.checkpoints.take_news(&session_id).await
            {
                text = format!("{news}\n\n{text}");
            }
            client
                .prompt(
                    &session_id,
                    &sent_as,
                    Prompt {
                        text: &text,
                        images: &images,
                        steers: false,
                    },
                )
                .await?;
            tracing::info!(session = %session_id, "sent");
        }
        Ok(())
    }
}
