//! Finds or makes the session that a task runs in.

use std::{path::Path, sync::Arc};

use tokio::sync::OwnedMutexGuard;

use super::edges::Edges;
use crate::{
    books,
    checkpoints::Checkpoints,
    config::expand_home,
    dsh::Client,
    lifecycle::{
        OpKey, OpState,
        order::{Workplace, given},
        placement::{self, Current, Placement},
    },
    model::{ErrorCode, Message, Note, OpRequest, Problem, Session, SessionChoice, SessionId},
    platform::Locks,
};

pub struct Place {
    pub session_id: SessionId,
    pub cwd: String,
    pub make_current: bool,
    /// Of a session that is resumed.
    pub preset: Option<String>,
    /// Why it is not the session that was asked for.
    pub note: Option<Note>,
    /// Until this is dropped, no other task looks for the folder's current session.
    _turn: Option<OwnedMutexGuard<()>>,
}

fn note_on_new_session(why: &Problem) -> Note {
    Note::RanInNewSession {
        why: why.to_message(),
    }
}

pub struct Placer {
    edges: Edges,
    checkpoints: Arc<Checkpoints>,
    /// So that two tasks for one folder's current session cannot both go first.
    folder_locks: Locks<String>,
}

impl Placer {
    pub(super) fn new(edges: Edges, checkpoints: Arc<Checkpoints>) -> Self {
        Self {
            edges,
            checkpoints,
            folder_locks: Locks::default(),
        }
    }

    pub(super) async fn place(
        &self,
        client: &Client,
        request: &OpRequest,
        preset: Option<&str>,
    ) -> Result<Place, Problem> {
        if let Some(session_id) = request
            .session_id
            .as_deref()
            .map(str::trim)
            .filter(|id| !id.is_empty())
        {
            if request.session == Some(SessionChoice::New) {
                let detail = t!("session-choices-conflict");
                return Err(Problem::new(ErrorCode::BadRequest, detail));
            }
            return self.resume(client, &session_id.into(), preset).await;
        }
        let no_folder = || Problem::new(ErrorCode::BadCwd, t!("cwd-or-session-needed"));
        let cwd = real_folder(given(&request.cwd).ok_or_else(no_folder)?).await?;
        let choice = request.session.unwrap_or_default();
        let turn = match choice {
            SessionChoice::OneOff => None,
            _ => Some(self.folder_locks.lock(&cwd).await),
        };
        let (current, found) = match choice {
            SessionChoice::Continue => self.try_current(client, &cwd, preset).await?,
            SessionChoice::New | SessionChoice::OneOff => (Current::Gone, None),
        };
        match (placement::place(choice, current), found) {
            (Placement::Resume, Some(Ok(resumed))) => Ok(Place {
                _turn: turn,
                ..resumed
            }),
            (placement, found) => Ok(Place {
                session_id: client.create_session(&cwd, preset).await?,
                cwd,
                make_current: placement == Placement::Replace,
                preset: None,
                _turn: turn,
                note: found
                    .and_then(Result::err)
                    .as_ref()
                    .map(note_on_new_session),
            }),
        }
    }

    /// Until this is dropped, no task looks for the folder's current session.
    pub(super) async fn hold_folder(&self, cwd: &str) -> OwnedMutexGuard<()> {
        self.folder_locks.lock(&cwd.to_owned()).await
    }

    /// Makes the request one for a new session in a new worktree.
    pub(super) async fn move_into_worktree(
        &self,
        request: &mut OpRequest,
    ) -> Result<Workplace, Problem> {
        let names_session = request
            .session_id
            .as_ref()
            .is_some_and(|id| !id.trim().is_empty());
        let Some(cwd) = given(&request.cwd).filter(|_| !names_session) else {
            let detail = t!("worktree-needs-new-session");
            return Err(Problem::new(ErrorCode::BadRequest, detail));
        };
        let (workplace, cwd) = self
            .checkpoints
            .new_worktree(&real_folder(cwd).await?)
            .await?;
        (request.cwd, request.session) = (Some(cwd), Some(SessionChoice::OneOff));
        Ok(workplace)
    }

    /// Also returns what came of resuming it, if there is one.
    async fn try_current(
        &self,
        client: &Client,
        cwd: &str,
        preset: Option<&str>,
    ) -> Result<(Current, Option<Result<Place, Problem>>), Problem> {
        let Some(session_id) = self.current_in(cwd).await? else {
            return Ok((Current::Gone, None));
        };
        let resumed = self.resume(client, &session_id, preset).await;
        let current = match &resumed {
            Ok(place) if place.cwd == cwd => Current::Usable,
            Ok(_) => Current::Gone,
            Err(problem) => match problem.code {
                ErrorCode::UnknownSession | ErrorCode::SessionArchived | ErrorCode::BadCwd => {
                    Current::Gone
                }
                ErrorCode::SessionLocked => Current::Held,
                ErrorCode::RefusedByDsh | ErrorCode::DshFailed => Current::Broken,
                _ => return Err(problem.clone()),
            },
        };
        Ok((current, Some(resumed)))
    }

    async fn current_in(&self, cwd: &str) -> Result<Option<SessionId>, Problem> {
        let folder = cwd.to_owned();
        Ok(self
            .edges
            .ledger
            .read(move |db| db.sessions().current_in(&folder))
            .await?)
    }

    /// A folder's current session can break while an op waits in it. Returns whether the op moved.
    pub(super) async fn relocate_if_broken(
        &self,
        op: OpKey,
        client: &Client,
    ) -> Result<bool, Problem> {
        let (head, details) = self
            .edges
            .ledger
            .read(move |db| Ok((db.ops().head(op)?, db.ops().details(op)?)))
            .await?;
        let (OpState::Queued, Some(broken), Some(cwd)) = (head.state, head.session_id, head.cwd)
        else {
            return Ok(false);
        };
        let _alone = self.folder_locks.lock(&cwd).await;
        // If a new session has failed too, the fault is not the session's.
        // And an op that is resumed needs what its session remembers.
        let must_stay = !details.notes.is_empty() || head.is_logged;
        if must_stay || self.current_in(&cwd).await?.as_ref() != Some(&broken) {
            return Ok(false);
        }
        let (Current::Broken, Some(Err(why))) = self.try_current(client, &cwd, None).await? else {
            return Ok(false);
        };
        let listed = client
            .sessions()
            .await?
            .into_iter()
            .find(|session| session.id == broken);
        let preset = listed.and_then(|session| session.preset);
        let new = client.create_session(&cwd, preset.as_deref()).await?;
        let note = note_on_new_session(&why);
        self.edges
            .ledger
            .write(move |db| books::ops::relocate(db, &broken, &new, &cwd, &note))
            .await?;
        Ok(true)
    }

    /// A session keeps its own folder and its preset.
    async fn resume(
        &self,
        client: &Client,
        session_id: &SessionId,
        preset: Option<&str>,
    ) -> Result<Place, Problem> {
        let listed = client
            .sessions()
            .await?
            .into_iter()
            .find(|session| session.id == *session_id);
        let Some(Session {
            id,
            cwd: Some(listed_cwd),
            is_subagent: false,
            preset: own_preset,
            ..
        }) = listed
        else {
            let detail = message!("session-unknown-to-dsh", session_id);
            return Err(Problem::new(ErrorCode::UnknownSession, detail));
        };
        let state = self
            .edges
            .ledger
            .read(move |db| db.sessions().state(&id))
            .await?;
        let cwd = state.folder.unwrap_or(listed_cwd);
        self.ensure_usable(session_id, &cwd).await?;
        if let Some((wanted, own)) = preset.zip(own_preset.clone())
            && client.preset(&own).await?.ok().as_deref() != Some(wanted)
        {
            let detail = message!("session-preset-conflict", own, wanted);
            return Err(Problem::new(ErrorCode::PresetConflict, detail));
        }
        client.load_session(session_id).await?;
        // An op in a session whose log cannot be read could not be observed.
        self.edges
            .unread(&Session::with_id(session_id.clone()), client)
            .await?;
        Ok(Place {
            session_id: session_id.clone(),
            cwd,
            make_current: false,
            preset: own_preset,
            note: None,
            _turn: None,
        })
    }

    /// dsh 0.1.0 would run a prompt in an archived session, and every release would recreate a
    /// deleted folder.
    pub(super) async fn ensure_usable(
        &self,
        session_id: &SessionId,
        cwd: &str,
    ) -> Result<(), Problem> {
        let id = session_id.clone();
        if self
            .edges
            .ledger
            .read(move |db| db.sessions().is_archived(&id))
            .await?
        {
            let detail = message!("session-archived", session_id);
            return Err(Problem::new(ErrorCode::SessionArchived, detail));
        }
        self.checkpoints.reopen_worktree(cwd).await?;
        real_folder(cwd).await.map(drop)
    }
}

/// With links and letter case resolved, so that one project has one name.
pub(super) async fn real_folder(cwd: &str) -> Result<String, Problem> {
    let refusal =
        |why: Message| Problem::new(ErrorCode::BadCwd, message!("cwd-unusable", cwd, why));
    let path = expand_home(Path::new(cwd));
    if !path.is_absolute() {
        return Err(refusal(message!("cwd-not-absolute")));
    }
    let real = tokio::fs::canonicalize(path).await;
    let real = real.map_err(|error| refusal(message!("cwd-inaccessible", error)))?;
    if !tokio::fs::metadata(&real)
        .await
        .is_ok_and(|found| found.is_dir())
    {
        return Err(refusal(message!("cwd-is-a-file")));
    }
    let real = dunce::simplified(&real).to_str().map(str::to_owned);
    real.ok_or_else(|| refusal(message!("cwd-not-unicode")))
}
