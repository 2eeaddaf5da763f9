//! Finds or makes the session that a task runs in.

use std::path::Path;

use crate::{
    dsh::{Client, Session},
    ledger::Ledger,
    model::{ErrorCode, SessionChoice},
    problem::Problem,
};

pub struct Place {
    pub session_id: String,
    pub cwd: String,
    pub make_current: bool,
}

pub struct Placer<'a> {
    pub client: &'a Client,
    pub ledger: &'a Ledger,
    pub preset: Option<&'a str>,
}

impl Placer<'_> {
    pub async fn place(
        &self,
        session_id: Option<&str>,
        choice: Option<SessionChoice>,
        cwd: Option<&str>,
    ) -> Result<Place, Problem> {
        if let Some(session_id) = session_id {
            if choice == Some(SessionChoice::New) {
                return Err(Problem::new(
                    ErrorCode::BadRequest,
                    "`sessionId` resumes a session and `session: new` makes one; give one of them",
                ));
            }
            return self.resume(session_id).await;
        }
        let cwd = real_folder(cwd.ok_or_else(|| {
            Problem::new(ErrorCode::BadCwd, "give `cwd`, or a `sessionId` to resume")
        })?)
        .await?;
        let choice = choice.unwrap_or_default();
        let project = cwd.clone();
        let current = self
            .ledger
            .read(move |db| db.current_session(&project))
            .await?;
        let make_current = match current.filter(|_| choice == SessionChoice::Continue) {
            None => choice != SessionChoice::OneOff,
            Some(current) => match self.resume(&current).await {
                Err(Problem {
                    code: ErrorCode::UnknownSession | ErrorCode::SessionArchived,
                    ..
                }) => true,
                // It stays current for when the other process lets go.
                Err(Problem {
                    code: ErrorCode::SessionLocked,
                    ..
                }) => false,
                Ok(moved) if moved.cwd != cwd => true,
                resumed => return resumed,
            },
        };
        Ok(Place {
            session_id: self.client.create_session(&cwd, self.preset).await?,
            cwd,
            make_current,
        })
    }

    async fn resume(&self, session_id: &str) -> Result<Place, Problem> {
        let found = self
            .client
            .sessions()
            .await?
            .into_iter()
            .find(|session| session.id == session_id);
        let Some(Session {
            id,
            cwd: Some(cwd),
            is_subagent: false,
            preset,
            ..
        }) = found
        else {
            return Err(Problem::new(
                ErrorCode::UnknownSession,
                format!("dsh has no session `{session_id}` that takes prompts"),
            ));
        };
        let moved_id = id.clone();
        let cwd = self
            .ledger
            .read(move |db| db.moved_to(&moved_id))
            .await?
            .unwrap_or(cwd);
        ensure_usable(self.ledger, &id, &cwd).await?;
        if let Some((wanted, own)) = self.preset.zip(preset)
            && self.client.preset(&own).await?.ok().as_deref() != Some(wanted)
        {
            let detail = format!(
                "the session has the preset `{own}`, which cannot change; start a new session for `{wanted}`"
            );
            return Err(Problem::new(ErrorCode::PresetConflict, detail));
        }
        self.client.load_session(&id).await?;
        Ok(Place {
            session_id: id,
            cwd,
            make_current: false,
        })
    }
}

/// dsh 0.1.0 would run a prompt in an archived session, and every release would recreate a deleted folder.
pub async fn ensure_usable(ledger: &Ledger, session_id: &str, cwd: &str) -> Result<(), Problem> {
    let id = session_id.to_owned();
    if ledger.read(move |db| db.is_archived(&id)).await? {
        return Err(Problem::new(
            ErrorCode::SessionArchived,
            format!("the session `{session_id}` is archived; use another"),
        ));
    }
    real_folder(cwd).await.map(drop)
}

/// With links and letter case resolved, so that one project has one name.
async fn real_folder(cwd: &str) -> Result<String, Problem> {
    let refusal = |why: &str| Problem::new(ErrorCode::BadCwd, format!("the folder `{cwd}` {why}"));
    if !Path::new(cwd).is_absolute() {
        return Err(refusal("is not an absolute path on the gateway's machine"));
    }
    let real = tokio::fs::canonicalize(cwd)
        .await
        .map_err(|error| refusal(&format!("does not exist or cannot be opened: {error}")))?;
    if !tokio::fs::metadata(&real)
        .await
        .is_ok_and(|found| found.is_dir())
    {
        return Err(refusal("is a file"));
    }
    dunce::simplified(&real)
        .to_str()
        .map(str::to_owned)
        .ok_or_else(|| refusal("has a real path that is not Unicode"))
}
