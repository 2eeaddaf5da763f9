//! Finds or makes the session that a task runs in.

use std::path::Path;

use super::Ops;
use crate::{
    dsh::Client,
    lifecycle::{
        order::given,
        placement::{self, Current, Placement},
    },
    model::{ErrorCode, OpRequest, Session, SessionChoice, SessionId},
    problem::Problem,
};

pub struct Place {
    pub session_id: SessionId,
    pub cwd: String,
    pub make_current: bool,
}

impl Ops {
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
                let detail =
                    "`sessionId` resumes a session and `session: new` makes one; give one of them";
                return Err(Problem::new(ErrorCode::BadRequest, detail));
            }
            return self.resume(client, &session_id.into(), preset).await;
        }
        let no_folder =
            || Problem::new(ErrorCode::BadCwd, "give `cwd`, or a `sessionId` to resume");
        let cwd = real_folder(given(&request.cwd).ok_or_else(no_folder)?).await?;
        let choice = request.session.unwrap_or_default();
        let (current, resumed) = match choice {
            SessionChoice::Continue => self.try_current(client, &cwd, preset).await?,
            SessionChoice::New | SessionChoice::OneOff => (Current::Gone, None),
        };
        match (placement::place(choice, current), resumed) {
            (Placement::Resume, Some(resumed)) => Ok(resumed),
            (placement, _) => {
                let session_id = client.create_session(&cwd, preset).await?;
                Ok(Place {
                    session_id,
                    cwd,
                    make_current: placement == Placement::Replace,
                })
            }
        }
    }

    async fn try_current(
        &self,
        client: &Client,
        cwd: &str,
        preset: Option<&str>,
    ) -> Result<(Current, Option<Place>), Problem> {
        let folder = cwd.to_owned();
        let Some(current) = self
            .ledger
            .read(move |db| db.sessions().current_in(&folder))
            .await?
        else {
            return Ok((Current::Gone, None));
        };
        match self.resume(client, &current, preset).await {
            Ok(place) if place.cwd == cwd => Ok((Current::Usable, Some(place))),
            Ok(_) => Ok((Current::Gone, None)),
            Err(problem) => match problem.code {
                ErrorCode::UnknownSession | ErrorCode::SessionArchived | ErrorCode::BadCwd => {
                    Ok((Current::Gone, None))
                }
                ErrorCode::SessionLocked => Ok((Current::Held, None)),
                _ => Err(problem),
            },
        }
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
            let detail = format!("dsh has no session `{session_id}` that takes prompts");
            return Err(Problem::new(ErrorCode::UnknownSession, detail));
        };
        let state = self.ledger.read(move |db| db.sessions().state(&id)).await?;
        let cwd = state.folder.unwrap_or(listed_cwd);
        self.ensure_usable(session_id, &cwd).await?;
        if let Some((wanted, own)) = preset.zip(own_preset)
            && client.preset(&own).await?.ok().as_deref() != Some(wanted)
        {
            let detail = format!(
                "the session has the preset `{own}`, which cannot change; start a new session for `{wanted}`"
            );
            return Err(Problem::new(ErrorCode::PresetConflict, detail));
        }
        client.load_session(session_id).await?;
        Ok(Place {
            session_id: session_id.clone(),
            cwd,
            make_current: false,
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
            .ledger
            .read(move |db| db.sessions().is_archived(&id))
            .await?
        {
            let detail = format!("the session `{session_id}` is archived; use another");
            return Err(Problem::new(ErrorCode::SessionArchived, detail));
        }
        real_folder(cwd).await.map(drop)
    }
}

/// With links and letter case resolved, so that one project has one name.
async fn real_folder(cwd: &str) -> Result<String, Problem> {
    let refusal = |why: &str| Problem::new(ErrorCode::BadCwd, format!("the folder `{cwd}` {why}"));
    if !Path::new(cwd).is_absolute() {
        return Err(refusal("is not an absolute path on the gateway's machine"));
    }
    let real = tokio::fs::canonicalize(cwd).await;
    let real =
        real.map_err(|error| refusal(&format!("does not exist or cannot be opened: {error}")))?;
    if !tokio::fs::metadata(&real)
        .await
        .is_ok_and(|found| found.is_dir())
    {
        return Err(refusal("is a file"));
    }
    let real = dunce::simplified(&real).to_str().map(str::to_owned);
    real.ok_or_else(|| refusal("has a real path that is not Unicode"))
}
